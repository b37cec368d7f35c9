#include "runs/record/group.hpp"

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/config/json.hpp"

namespace sortie {
namespace {

constexpr std::string_view choices_file = "search.jsonl";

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
  if (head["search"].is_map()) group.search = search::Space::from_stored(head["search"]);
  group.stops_early = head["early_stop"].boolean();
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
    if (const std::size_t trial = group.members.size() - 1; group.search && !group.search->leaves_open(trial))
      member.point =
          group.search->is_adaptive ? search::draw(group.search->cube(), group.search->seed, trial) : search::Point();
  }
  if (group.members.empty()) throw lines.damaged();
  group.read_choices(run);
  return group;
}

void Group::record_choice(const Run& run, std::size_t index) const {
  const GroupJob& member = members[index];
  Value choice = Value::map({{"index", index}, {"varied", member.varied}});
  for (const double place : *member.point) choice.slot("point").push(place);
  for (const Alternative& each : member.alternatives) choice.slot("jobs").push(each.job);
  run.append_line(choices_file, config::to_json(choice));
}

void Group::read_choices(const Run& run) {
  const fs::path file = run.folder / choices_file;
  if (!search || !fs::exists(file)) return;
  std::string text = read_range(file, choices_read, fs::file_size(file) - choices_read);
  text.resize(text.rfind('\n') + 1);
  choices_read += text.size();
  for (const auto& line : split(text, '\n')) {
    // A line that a crash has torn was never acted on.
    const auto choice = config::parse_json(line);
    if (!choice) continue;
    const auto index = static_cast<std::size_t>((*choice)["index"].integer());
    if (index >= members.size() || (*choice)["jobs"].size() != members[index].alternatives.size() ||
        (*choice)["point"].size() != search->dimensions.size())
      throw damage_to(file);
    GroupJob& member = members[index];
    member.varied = (*choice)["varied"];
    member.point.emplace();
    for (const Value& place : (*choice)["point"].items()) member.point->push_back(place.number());
    for (std::size_t at = 0; at < member.alternatives.size(); ++at)
      member.alternatives[at].job = (*choice)["jobs"].item(at).text();
  }
}

void Group::write(const fs::path& folder) const {
  AtomicFile file(folder / group_file);
  Value head =
      Value::map({{"sweep", is_sweep}, {"max_parallel", max_parallel}, {"after", after}, {"members", members.size()}});
  if (search) head.set("search", search->stored());
  if (stops_early) head.set("early_stop", true);
  file.write(config::to_json(head) + "\n");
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
