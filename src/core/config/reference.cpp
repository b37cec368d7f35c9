#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/config/evaluator.hpp"
#include "core/config/limits.hpp"
#include "core/config/path.hpp"

namespace sortie::config {
namespace {

std::string missing_key_hint(const Reference& reference, std::span<const std::string> left, const Value& parent,
                             const Value& holder) {
  constexpr std::size_t most_candidates = 2000;  // each comparison is quadratic
  const std::string& name = left.front();
  const bool is_first = reference.dots == 0 && left.size() == reference.steps.size();
  if (is_first && left.size() == 1 && is_variable_name(name)) {
    return fmt::format("write ${{oc.env:{0}}} for this machine's variable, or \\${{{0}}} to leave it to a shell", name);
  }
  if (is_first && holder.contains(name)) {
    return fmt::format("a path starts at the top of the file; for the key beside this one, write ${{.{}}}",
                       join(left, "."));
  }
  std::string hint = parent.size() <= most_candidates ? did_you_mean(name, parent.keys()) : "";
  return hint.empty() ? "add the key, or write \\${ for a ${ that is plain text" : hint;
}

}  // namespace

Reference parse_reference(std::string_view path) {
  Reference reference{.dots = std::min(path.find_first_not_of('.'), path.size())};
  std::string_view rest = path.substr(reference.dots);
  do {
    const auto step = take_step({}, rest);
    if (!step) {
      throw input_error("config.bad-interpolation", fmt::format("'{}' is not a path", path),
                        "write ${a.b}, ${list[0]} or ${.sibling}; \\${ is a ${ that is plain text");
    }
    // A nested reference may put several steps into one pair of brackets.
    for (auto& name : split(*step, '.')) reference.steps.push_back(std::move(name));
    if (reference.steps.size() > most_depth) throw limit_error(Limit::nesting);
  } while (!rest.empty());
  return reference;
}

std::optional<std::size_t> take_child(const Value& parent, std::span<const std::string>& steps, bool join_steps) {
  if (const auto index = parent.is_list() ? index_in(parent, steps.front()) : std::nullopt) {
    steps = steps.subspan(1);
    return index;
  }
  std::string key;
  for (std::size_t taken = 0; taken < (join_steps ? steps.size() : 1); ++taken) {
    key = child_key(key, steps[taken]);
    if (const auto* entry = parent.entry(key)) {
      steps = steps.subspan(taken + 1);
      return entry - parent.entries().data();
    }
  }
  return std::nullopt;
}

Error missing_key_error(const Reference& reference, std::span<const std::string> left, const Value& parent,
                        const Value& holder) {
  const std::string dots(reference.dots, '.');
  const auto walked = std::span(reference.steps).first(reference.steps.size() - left.size());
  const std::string where = !walked.empty() ? dots + join(walked, ".") : dots.empty() ? "the top level" : "that level";
  const std::string start = fmt::format("${{{}{}}} refers to nothing: {}", dots, join(reference.steps, "."), where);
  if (parent.is_map()) {
    return input_error("config.missing-key", fmt::format("{} has no key {}", start, left.front()),
                       missing_key_hint(reference, left, parent, holder));
  }
  if (parent.is_list()) {
    return input_error("config.missing-key", fmt::format("{} is a list of {}", start, counted(parent.size(), "item")),
                       "items count from 0");
  }
  return input_error("config.missing-key", fmt::format("{} is {}, not a map", start, describe(parent.kind())),
                     "${oc.select:PATH,DEFAULT} gives a default where a path may be absent");
}

Error above_root_error(std::string_view path) {
  return input_error("config.missing-key", fmt::format("${{{}}} climbs above the top of the file", path),
                     "one dot is the map or list that holds the value, and each further dot is one level up");
}

bool is_variable_name(std::string_view name) {
  return is_made_of_alnum(name, "_") && name == upper(name) && name != lower(name);
}

}  // namespace sortie::config
