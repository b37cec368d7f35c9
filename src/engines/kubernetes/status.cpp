#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "core/config/json.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"
#include "engines/node_results.hpp"

namespace sortie::kubernetes {
namespace {

// After a runner has reported a failure, the others end by themselves, but may have results to upload first.
constexpr Seconds patience_with_runners{600};
// A pod that failed without its runner may never have met the others, and they would go on waiting for it.
constexpr Seconds patience_without{15};

struct Ending {
  Value result;  ///< as the runner's result.json
  bool from_runner = false;
  Time time;
};

/// The newest pod of each rank, but for those that were taken away.
std::map<int, const Value*> current_pods(const Snapshot& seen) {
  std::map<int, const Value*> pods;
  for (const Value& pod : seen.pods) {
    if (const auto rank = rank_of(pod, seen.job); rank && !is_evicted(pod)) pods[*rank] = &pod;
  }
  return pods;
}

Ending ending_of_container(const Value& container, const std::string& who) {
  const Value& end = container["state"]["terminated"];
  const Time time = parse_timestamp(end["finishedAt"].text()).value_or(Time());
  if (auto result = config::parse_json(end["message"].text()); result && (*result)["outcome"].is_text())
    return {std::move(*result), true, time};
  const auto code = end["exitCode"].integer();
  const std::string& cause = end["reason"].text();
  const auto reason =
      fmt::format("{} exited with code {}{}\n{}", who, code, cause == "OOMKilled" ? ": it ran out of memory" : "",
                  replace_all(end["message"].text(), std::string(opening_line) + "\n", ""));
  const bool is_unready = cause == "StartError" || container["name"].text() == folder_maker_name;
  // Earlier than any failure that this one has caused: the cluster's times are coarse, and are taken late.
  return {Value::map({{"outcome", code == 0    ? "succeeded"
                                  : is_unready ? "unready"
                                               : "failed"},
                      {"exit_code", code},
                      {"reason", code == 0 ? "" : trim(reason)},
                      {"time", seconds_since_1970(time - Seconds(2))}}),
          false, time};
}

std::optional<Ending> ending_of(const Value& pod, int rank) {
  const auto who = fmt::format("{} (rank {})", pod["metadata"]["name"].text(), rank);
  const auto containers = containers_of(pod);
  if (containers.back()["state"].contains("terminated")) return ending_of_container(containers.back(), who);
  if (pod["status"]["phase"].text() != "Failed") return std::nullopt;
  for (const Value& init : containers) {
    if (init["state"]["terminated"]["exitCode"].integer() == 0) continue;
    return ending_of_container(init, fmt::format("the init container {} of {}", init["name"].text(), who));
  }
  const auto reason =
      fmt::format("{} failed: {} {}", who, pod["status"]["reason"].text(), pod["status"]["message"].text());
  return Ending{Value::map({{"outcome", "unready"}, {"exit_code", 3}, {"reason", trim(reason)}})};
}

Status status_of_endings(const std::vector<Ending>& endings) {
  std::vector<Value> results;
  results.reserve(endings.size());
  for (const auto& ending : endings) results.push_back(ending.result);
  Status status = engines::status_of_results(results);
  if (!endings.empty()) status.ended = std::ranges::max(endings, {}, &Ending::time).time;
  if (status.ended == Time()) status.ended.reset();
  return status;
}

Status failure_because(const Value& cause) {
  if (cause["reason"].text() == "DeadlineExceeded" ||
      cause["message"].text().contains("longer than specified deadline")) {
    return {.state = State::stopped, .reason = "it reached max_run, or waited too long for its pods"};
  }
  return {.state = State::failed, .reason = (cause["message"].is_text() ? cause["message"] : cause["reason"]).text()};
}

/// The end that the job's controller has declared, if any.
std::optional<Status> declared_end(const Value& job) {
  const Value& status = job["status"];
  if (job["kind"].text() == "RayJob") {
    const std::string& stage = status["jobDeploymentStatus"].text();
    if (stage != "Complete" && stage != "Failed" && stage != "ValidationFailed") return std::nullopt;
    const std::string& outcome = status["jobStatus"].text();
    Status end = outcome == "SUCCEEDED" ? Status{.state = State::succeeded, .exit_code = 0} : failure_because(status);
    if (outcome == "STOPPED" && stage == "Complete") end.state = State::stopped;
    end.ended = parse_timestamp(status["endTime"].text());
    return end;
  }
  for (const std::string_view type : {"Failed", "Complete", "Completed", "Succeeded"}) {
    const Value& found = condition(job, type);
    if (found.is_null()) continue;
    Status end = type == "Failed" ? failure_because(found) : Status{.state = State::succeeded, .exit_code = 0};
    end.ended = parse_timestamp(found["lastTransitionTime"].text());
    return end;
  }
  return std::nullopt;
}

/// Empty when nothing but time stands in its way.
std::optional<Status> obstacle_of(const Value& pod) {
  const std::string& name = pod["metadata"]["name"].text();
  for (const Value& each : pod["status"]["conditions"].items()) {
    if (each["type"].text() != "PodScheduled" || each["status"].text() != "False") continue;
    return Status{.state = State::queued,
                  .reason = fmt::format("{} has no machine yet: {}", name, each["message"].text())};
  }
  if (!pod["spec"].contains("nodeName")) return Status{.state = State::queued};
  for (const Value& container : containers_of(pod)) {
    const Value& waiting = container["state"]["waiting"];
    const std::string& cause = waiting["reason"].text();
    if (cause.empty() || cause == "ContainerCreating" || cause == "PodInitializing") continue;
    const std::string what =
        cause.contains("Image") ? "cannot pull the image " + container["image"].text() : "cannot start";
    return Status{.state = State::starting,
                  .reason = fmt::format("{} {}\n{}: {}", name, what, cause, waiting["message"].text())};
  }
  return std::nullopt;
}

Status progress_of(const Snapshot& seen) {
  const Value& job = seen.job;
  if (job["spec"]["suspend"].boolean() || job["spec"]["runPolicy"]["suspend"].boolean()) {
    const Value& queue = job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"];
    return {.state = State::queued,
            .reason = queue.is_text() ? "it waits in the Kueue queue " + queue.text() : "it is suspended"};
  }
  std::optional<Status> status;
  for (const Value& pod : seen.pods) {
    if (is_evicted(pod) && !is_finished(pod))
      return {.state = State::starting,
              .reason = pod["metadata"]["name"].text() + " is being taken away, and will be replaced"};
    if (is_evicted(pod) || is_finished(pod)) continue;
    if (auto obstacle = obstacle_of(pod)) return std::move(*obstacle);
    if (pod["status"]["phase"].text() != "Running") status = {.state = State::starting};
  }
  if (status) return std::move(*status);
  const bool runs = !current_pods(seen).empty() || !condition(job, "Running").is_null() ||
                    job["status"]["jobStatus"].text() == "RUNNING";
  return {.state = runs ? State::running : seen.pods.empty() ? State::queued : State::starting};
}

Status state_of(const Snapshot& seen, const SavedPlan& saved, Time now) {
  std::vector<Ending> endings;
  bool any_runs = false;
  for (const auto& [rank, pod] : current_pods(seen)) {
    if (auto ending = ending_of(*pod, rank)) {
      endings.push_back(std::move(*ending));
    } else {
      any_runs = any_runs || (*pod)["status"]["phase"].text() == "Running";
    }
  }
  Status of_pods = status_of_endings(endings);
  const bool went_wrong = of_pods.state == State::failed || of_pods.state == State::stopped;
  // Runners that end together are the first to know, and none is started again. Elsewhere the controller may retry.
  if (saved.gang && went_wrong) {
    const auto patience = std::ranges::all_of(endings, &Ending::from_runner) ? patience_with_runners : patience_without;
    if (!any_runs || now > of_pods.ended.value_or(Time()) + patience) return of_pods;
    return {.state = State::running, .reason = "a node has ended, and the others are ending"};
  }
  if (saved.gang && std::cmp_equal(endings.size(), saved.nodes)) return of_pods;
  auto declared = declared_end(seen.job);
  if (!declared) return progress_of(seen);
  // Where a failure would start the training again, a runner that has lost results says so and exits with 0.
  if (std::ranges::any_of(endings, [](const Ending& each) { return each.result["lost"].boolean(); }) &&
      declared->state == State::succeeded)
    return of_pods;
  const bool pods_know_more = declared->state == State::failed && went_wrong && seen.job["kind"].text() != "RayJob";
  return pods_know_more ? of_pods : *declared;
}

}  // namespace

Status status_of(const Snapshot& seen, const SavedPlan& saved, Time now) {
  Status status = state_of(seen, saved, now);
  const bool waits = status.state == State::queued || status.state == State::starting;
  for (const Value& pod : seen.pods) {
    // While some pods wait for the others the job has not started, and max_pending still holds.
    if (waits && !is_evicted(pod)) continue;
    const Value state = containers_of(pod).back()["state"];
    const auto started =
        parse_timestamp(state[state.contains("running") ? "running" : "terminated"]["startedAt"].text());
    if (started > Time() && (!status.started || *started < *status.started)) status.started = started;
  }
  const auto replaces = [&](const Value& pod) { return is_replacement(pod, seen.job); };
  if (waits && !status.started && std::ranges::any_of(seen.pods, replaces))
    status.started = parse_timestamp(seen.job["status"]["startTime"].text());
  return status;
}

bool has_live_pods(const Snapshot& seen) {
  return std::ranges::any_of(seen.pods, [](const Value& pod) {
    return !is_finished(pod) &&
           (pod["spec"]["containers"].size() > 1 || !containers_of(pod).back()["state"].contains("terminated"));
  });
}

}  // namespace sortie::kubernetes
