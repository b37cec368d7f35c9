#include "engines/status.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace sortie {
namespace {

constexpr std::array<std::string_view, 8> state_names{"submitting", "queued", "starting", "running",
                                                      "succeeded",  "failed", "stopped",  "unknown"};

std::optional<Time> time_from(const Value& value) {
  return value.is_number() ? std::optional(time_from_seconds(value.number())) : std::nullopt;
}

}  // namespace

std::string_view name_of(State state) { return state_names.at(std::to_underlying(state)); }

bool has_ended(State state) { return state == State::succeeded || state == State::failed || state == State::stopped; }

Value seconds_of_all_nodes(std::int64_t seconds, int node_count) {
  const bool can_be_true = seconds >= 0 && std::in_range<int>(seconds) && node_count > 0;
  return can_be_true ? Value(seconds * node_count) : Value();
}

Value to_value(const Status& status) {
  Value value = Value::map({{"state", name_of(status.state)},
                            {"exit_code", status.exit_code},
                            {"reason", status.reason.empty() ? Value() : Value(status.reason)},
                            {"started", status.started.transform(seconds_since_1970)},
                            {"ended", status.ended.transform(seconds_since_1970)}});
  if (status.outside_failure) value.set("outside_failure", true);
  value.set_if_given("details", status.details);
  value.set("diagnosis", status.diagnosis);
  value.set_if_given("restarts", status.restarts);
  value.set_if_given("usage", status.usage);
  value.set_if_given("runs", status.members);
  return value;
}

Status status_from(const Value& value) {
  const auto* name = std::ranges::find(state_names, value["state"].text());
  Status status{.state = name == state_names.end() ? State::unknown : static_cast<State>(name - state_names.begin()),
                .reason = value["reason"].text(),
                .outside_failure = value["outside_failure"].boolean(),
                .started = time_from(value["started"]),
                .ended = time_from(value["ended"]),
                .details = value["details"],
                .diagnosis = value["diagnosis"],
                .restarts = value["restarts"],
                .usage = value["usage"],
                .members = value["runs"]};
  if (value["exit_code"].is_integer()) status.exit_code = static_cast<int>(value["exit_code"].integer());
  return status;
}

}  // namespace sortie
