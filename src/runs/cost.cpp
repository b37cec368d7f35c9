#include <algorithm>

#include "runs/control.hpp"
#include "runs/group_jobs.hpp"

namespace sortie::runs {
namespace {

constexpr double seconds_per_hour = 3600;

/// How long each node has been held: by the engine's own count where it keeps one, which leaves out waits in between.
double seconds_held(const Status& status, double nodes) {
  const double earlier = status.details["earlier_attempts_seconds"].number();
  for (const char* count : {"billable_seconds", "training_seconds"}) {
    if (status.details[count].is_number()) return earlier + status.details[count].number() / nodes;
  }
  if (!status.started) return earlier;
  return earlier +
         std::max(0.0, seconds_since_1970(status.ended.value_or(now())) - seconds_since_1970(*status.started));
}

std::optional<double> cost_of_job(const Run& run, const Status& status) {
  const Value plan = run.plan();
  const Value& per_hour = plan["estimate"]["cost_per_hour"];
  if (per_hour.is_null()) return std::nullopt;
  return per_hour.number() * seconds_held(status, std::max(1.0, plan["node"]["count"].number())) / seconds_per_hour;
}

}  // namespace

std::optional<double> cost_so_far(const Run& run, const Status& status) try {
  if (!run.is_group) return cost_of_job(run, status);
  const Group group = Group::open(run);
  std::optional<double> total;
  for (std::size_t index = 0; index < status.members.size(); ++index) {
    const Value& newest = status.members.item(index);
    try {
      // A spot job may have run for hours before its fallback took over.
      for (const Run& tried : runs_of(group.members.at(index))) {
        std::optional<Status> own = status_from(newest);
        if (tried.id != newest["id"].text()) own = tried.history().end;
        if (const auto cost = cost_of_job(tried, own.value_or(Status{}))) total = total.value_or(0) + *cost;
      }
    } catch (const Error& error) {
      // A damaged job, whose own status says so, must not hide the others'.
      if (error.kind() == ErrorKind::interrupted) throw;
    }
  }
  return total;
} catch (const Error& error) {
  // A damaged folder must not hide the state.
  if (!is_within(error.code(), "run")) throw;
  return std::nullopt;
}

}  // namespace sortie::runs
