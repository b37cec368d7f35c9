#include <fmt/format.h>

#include <ranges>
#include <set>

#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "job/keys.hpp"

namespace sortie::job {
namespace {

class Page {
 public:
  void add(const KeyGroup& group) {
    text_ += fmt::format("\n## {}\n\n| key | type | default | meaning |\n|---|---|---|---|\n", group.title);
    for (const auto& field : group.fields) add_row(field, field.name);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void add_row(const Field& field, const std::string& key) {
    const Value& fallback = field.fallback;
    const auto shown = fallback.is_text() ? fallback.text() : config::to_json(fallback);
    const auto by_default = field.required ? "required" : fallback.is_null() ? "" : "`" + shown + "`";
    const auto formerly = field.old_names.empty() ? "" : " Formerly `" + join(field.old_names, "`, `") + "`.";
    text_ += fmt::format("| `{}` | {} | {} | {}{} |\n", key, describe(*field.shape), by_default,
                         replace_all(field.meaning, "|", "\\|"), formerly);
    described_.clear();
    add_rows_below(*field.shape, key);
  }

  void add_rows_below(const Shape& shape, const std::string& key) {
    // The later alternative is the general form, as in `inputs`, whose one channel may also stand alone.
    for (const auto& alternative : shape.alternatives | std::views::reverse) {
      if (described_.insert(alternative.get()).second) add_rows_below(*alternative, key);
    }
    if (shape.element) {
      described_.insert(shape.element.get());
      add_rows_below(*shape.element, key + (shape.kind == Shape::Kind::list ? "[]" : ".NAME"));
    }
    for (const auto& field : shape.fields) {
      const auto outer = described_;
      add_row(field, config::child_key(key, field.name));
      described_ = outer;
    }
  }

  std::string text_ =
      "# Job keys\n\n"
      "Every key of a job file. `sortie schema --markdown` prints this page from the table that the decoder reads.\n"
      "A duration is whole seconds, or has units: `90m`, `12h`, `14d`. A path is relative to the file that holds it.\n";
  std::set<const Shape*> described_;
};

}  // namespace

std::string reference_page(std::span<const KeyGroup> groups) {
  Page page;
  for (const auto& group : groups) page.add(group);
  return page.text();
}

}  // namespace sortie::job
