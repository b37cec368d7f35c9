#include "runs/record/group.hpp"

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/config/json.hpp"

namespace sortie {
namespace {

/// Reads lines one at a time. A missing or incomplete line means that the file is damaged.
class Lines {
 public:
  explicit Lines(fs::path file) : file_(std::move(file)), text_(read_file_if_present(file_).value_or("")) {}

  std::string_view next() {
    const auto end = text_.find('\n', at_);
    if (end == std::string::npos) throw damaged();
    const auto start = std::exchange(at_, end + 1);
    return std::string_view(text_).substr(start, end - start);
  }

  Value next_value() {
    auto value = config::parse_json(next());
    if (!value || !value->is_map()) throw damaged();
    return std::move(*value);
  }

  [[nodiscard]] Error damaged() const { return damage_to(file_); }

 private:
  fs::path file_;
  std::string text_;
  std::size_t at_ = 0;
};

}  // namespace

Group Group::open(const Run& run) {
  Lines lines(run.folder / group_file);
  const Value head = lines.next_value();
  Group group{.is_sweep = head["sweep"].boolean(), .after = head["after"].texts()};
  if (head["max_parallel"].is_integer()) group.max_parallel = static_cast<int>(head["max_parallel"].integer());
  while (std::ssize(group.members) < head["members"].integer()) {
    const Value written = lines.next_value();
    GroupJob& member = group.members.emplace_back(written["varied"]);
    for (const Value& choice : written["choices"].items()) {
      const Value& pending = choice["max_pending"];
      member.alternatives.push_back({choice["id"].text(),
                                     choice["name"].text(),
                                     choice["backend"].text(),
                                     pending.is_null() ? std::nullopt : std::optional(Seconds(pending.integer())),
                                     std::string(lines.next()),
                                     {static_cast<int>(choice["cores"].integer()), choice["gpus"].texts()}});
    }
    if (member.alternatives.empty()) throw lines.damaged();
  }
  if (group.members.empty()) throw lines.damaged();
  return group;
}

void Group::write(const fs::path& folder) const {
  AtomicFile file(folder / group_file);
  file.write(
      config::to_json(Value::map(
          {{"sweep", is_sweep}, {"max_parallel", max_parallel}, {"after", after}, {"members", members.size()}})) +
      "\n");
  for (const GroupJob& member : members) {
    Value alternatives;
    std::string jobs;
    for (const Alternative& choice : member.alternatives) {
      alternatives.push(Value::map({{"id", choice.id},
                                    {"name", choice.name},
                                    {"backend", choice.backend},
                                    {"max_pending", choice.max_pending ? Value(choice.max_pending->count()) : Value()},
                                    {"cores", choice.demand.cores},
                                    {"gpus", choice.demand.gpus}}));
      jobs += choice.job + "\n";
    }
    file.write(config::to_json(Value::map({{"varied", member.varied}, {"choices", alternatives}})) + "\n" + jobs);
  }
  file.commit();
}

}  // namespace sortie
