#include "runs/waiting.hpp"

#include "core/config/json.hpp"
#include "runs/record/store.hpp"

namespace sortie::runs {
namespace {

// Not an event, of which a wait of days would write thousands.
constexpr std::string_view waiting_file = "waiting.json";

}  // namespace

std::optional<Wait> Wait::of(const Run& run) {
  const auto saved = run.group.empty() ? std::nullopt : config::read_json_file(run.folder / waiting_file);
  if (!saved) return std::nullopt;
  Wait wait{.reason = (*saved)["reason"].text()};
  if ((*saved)["refused"].is_number()) wait.refused = time_from_seconds((*saved)["refused"].number());
  return wait;
}

std::optional<Wait> Wait::ongoing(const Run& run) {
  auto wait = of(run);
  return wait && wait->refused && !run.history().end ? wait : std::nullopt;
}

void Wait::save(const Run& run) const {
  write_file(run.folder / waiting_file,
             config::to_json(Value::map({{"reason", reason}, {"refused", refused.transform(seconds_since_1970)}})));
}

Status Wait::status() const {
  return {.state = State::queued,
          .reason = "waiting for room: " + reason,
          .details = Value::map({{"sent", false}, {"lacking", "quota"}})};
}

std::optional<Status> status_while_waiting(const Run& run, bool has_own_launcher) {
  const auto wait = Wait::of(run);
  if (!wait || !(has_own_launcher || (wait->refused && Run{.folder = folder_for(run.group)}.has_launcher())))
    return std::nullopt;
  return wait->status();
}

}  // namespace sortie::runs
