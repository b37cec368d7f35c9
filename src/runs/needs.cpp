#include <fmt/format.h>

#include "core/config/json.hpp"
#include "runs/clean.hpp"
#include "runs/group_jobs.hpp"
#include "runs/observe.hpp"
#include "runs/record/store.hpp"

namespace sortie::runs {
namespace {

/// The runs that a group still waits for, and the jobs that it may yet send.
std::string unsent_part(const Run& run) {
  const Group group = Group::open(run);
  std::string text;
  bool has_begun = false;
  for (const auto& member : group.members) {
    for (const auto& choice : member.alternatives) {
      const bool is_sent = run.has_seen_arrive(choice.id);
      has_begun = has_begun || is_sent;
      if (!is_sent) text += choice.job;
    }
  }
  return has_begun ? text : text + join(group.after, " ");
}

}  // namespace

Needs::Needs(const std::vector<Run>& staying, Engines& engines) : engines_(engines) {
  for (const Run& run : staying) {
    try {
      add(run);
    } catch (const Error& error) {
      // A damaged run must not keep all others from being cleaned.
      if (!is_within(error.code(), "run")) throw;
    }
  }
}

void Needs::add(const Run& run) {
  const History history = run.history();
  if (!history.end)
    needs_.push_back(
        {run, run.is_group ? unsent_part(run) : config::to_json(Value::list({run.plan()["job"], run.job()["reads"]})),
         true});
  if (run.is_group) return;
  const auto checkpoints = engines_.get(run.backend).outputs(run.ref(history), Reach::offline).checkpoints;
  if (checkpoints && !checkpoints->path.contains(run.id)) needs_.push_back({run, checkpoints->path, false});
}

std::optional<std::string> Needs::of(const std::string& id) const {
  for (const auto& [run, text, ends_with_the_run] : needs_) {
    if (!text.contains(id)) continue;
    const std::string& other = stands_alone(run) ? run.id : run.group;
    if (!ends_with_the_run) return fmt::format("it holds the checkpoints of the run {}", other);
    if (!has_ended(observe_all({&run, 1}, engines_).front().state))
      return fmt::format("the run {}, which has not ended, needs it", other);
  }
  return std::nullopt;
}

}  // namespace sortie::runs
