#include <fmt/format.h>

#include <algorithm>

#include "core/config/json.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"

namespace sortie::kubernetes {
namespace {

// Whoever has trouble with a pod says so again at least every five minutes.
constexpr Seconds longest_silence{360};

Time first_time_of(const Value& event) {
  return time_in(event["firstTimestamp"].is_text() ? event["firstTimestamp"] : event["eventTime"]);
}

Time last_time_of(const Value& event) {
  return std::max(
      {first_time_of(event), time_in(event["lastTimestamp"]), time_in(event["series"]["lastObservedTime"])});
}

Time creation_of(const Value& object) { return time_in(object["metadata"]["creationTimestamp"]); }

bool is_pending(const Value& pod) { return pod["status"]["phase"].text() == "Pending" && !is_evicted(pod); }

/// Whether the event may tell why the job waits now.
bool bears_on(const Value& event, const Snapshot& seen, const SavedPlan& saved) {
  const Value& subject = event["involvedObject"];
  const auto is_subject = [&](const Value& object) { return object["metadata"]["uid"] == subject["uid"]; };
  if (const auto pod = std::ranges::find_if(seen.pods, is_subject); pod != seen.pods.end())
    return is_pending(*pod) && condition(*pod, "PodReadyToStartContainers").is_null();
  const bool is_of_job = is_subject(seen.job) ||
                         (subject["kind"].text() == "Job" && subject["name"].text() == replicated_job_name(saved.name));
  return is_of_job && lacks_pods(seen, saved) &&
         last_time_of(event) >= creation_of(seen.pods.empty() ? seen.job : seen.pods.back());
}

/// `waiting`, or the end that its reason calls for. Another's job is only reported on.
Status judged(Status waiting, Milliseconds waited, const SavedPlan& saved) {
  const auto trouble = trouble_in(waiting.reason, std::chrono::floor<Seconds>(waited), saved.pods_at_once());
  if (!trouble || saved.is_adopted()) return waiting;
  return {.state = State::failed,
          .reason = fmt::format("it cannot start: {}\n{}", trouble->words, trouble->hint),
          .outside_failure = true,
          .details = trouble->cause == Cause::quota ? Value::map({{"lacking", "quota"}}) : Value()};
}

/// A Job makes no new pod until the kubelet has confirmed the old one's end (`podReplacementPolicy` in JobSpec).
Status while_leaving(const Value& pod, Time now) {
  const std::string& name = pod["metadata"]["name"].text();
  const std::string& machine = pod["spec"]["nodeName"].text();
  const auto what = is_overdue(pod, now)
                        ? fmt::format("{} is not replaced, since its machine {} does not answer", name, machine)
                        : fmt::format("{} is being taken away, and will be replaced", name);
  if (machine.empty()) return {.state = State::starting, .reason = what};
  return {.state = State::starting,
          .reason = fmt::format("{0}\nif the machine {1} is down for good, `kubectl delete node {1}` frees the job; so "
                                "does the taint node.kubernetes.io/out-of-service",
                                what, machine)};
}

Status of_pods_that_wait(const Snapshot& seen, const SavedPlan& saved, Time now) {
  bool any_starts = false;
  for (const Value& pod : seen.pods) {
    if (is_finished(pod)) continue;
    if (is_evicted(pod)) return while_leaving(pod, now);
    // An image's time starts when a machine has taken the pod.
    const Time since = std::max(creation_of(pod), time_in(pod["status"]["startTime"]));
    if (auto obstacle = obstacle_of(pod)) return judged(std::move(*obstacle), std::max(now - since, {}), saved);
    any_starts = any_starts || pod["status"]["phase"].text() != "Running";
  }
  const bool has_pods = !current_pods(seen).empty();
  if (has_pods && lacks_pods(seen, saved)) return {.state = State::queued};
  if (any_starts) return {.state = State::starting};
  const bool runs =
      has_pods || !condition(seen.job, "Running").is_null() || seen.job["status"]["jobStatus"].text() == "RUNNING";
  return {.state = runs ? State::running : seen.pods.empty() ? State::queued : State::starting};
}

}  // namespace

std::optional<Status> obstacle_of(const Value& pod) {
  const std::string& name = pod["metadata"]["name"].text();
  for (const Value& each : pod["status"]["conditions"].items()) {
    if (each["type"].text() != "PodScheduled" || each["status"].text() != "False") continue;
    return Status{.state = State::queued,
                  .reason = fmt::format("{} has no machine yet: {}", name, each["message"].text())};
  }
  if (!pod["spec"].contains("nodeName")) return Status{.state = State::queued};
  std::vector<Value> containers = containers_of(pod);
  containers.push_back(watcher_of(pod));
  for (const Value& container : containers) {
    const Value& waiting = container["state"]["waiting"];
    const std::string& cause = waiting["reason"].text();
    if (cause.empty() || cause == "ContainerCreating" || cause == "PodInitializing") continue;
    const std::string what =
        cause.contains("Image") ? "cannot pull the image " + container["image"].text() : "cannot start";
    const Value& earlier = container["lastState"]["terminated"];
    const Value& message = earlier["reason"].text() == "StartError" ? earlier["message"] : waiting["message"];
    return Status{.state = State::starting, .reason = fmt::format("{} {}\n{}: {}", name, what, cause, message.text())};
  }
  return std::nullopt;
}

Status progress_of(const Snapshot& seen, const SavedPlan& saved, Time now) {
  const Value& job = seen.job;
  if (job["spec"]["suspend"].boolean() || job["spec"]["runPolicy"]["suspend"].boolean()) {
    const Value& queue = job["metadata"]["labels"][queue_label];
    return {.state = State::queued,
            .reason = queue.is_text() ? "it waits in the Kueue queue " + queue.text() : "it is suspended"};
  }
  Status status = of_pods_that_wait(seen, saved, now);
  const Value& event = seen.warning;
  if (event.is_null() || !status.reason.empty() || status.state == State::running) return status;
  const std::string& message = event["message"].text();
  status.reason = fmt::format("{}: {}", event["involvedObject"]["name"].text(), message);
  if (now > last_time_of(event) + longest_silence) return status;
  status = judged(std::move(status), last_time_of(event) - first_time_of(event), saved);
  if (status.state != State::failed && message.contains("exceeded quota"))
    status.reason.insert(0, "it waits for quota: ");
  return status;
}

bool needs_warnings(const Snapshot& seen, const SavedPlan& saved, bool is_alone) {
  if (seen.job.is_null()) return false;
  const Status status = status_of(seen, saved, seen.time);
  if ((status.state != State::queued && status.state != State::starting) || !status.reason.empty()) return false;
  // Pods are made at once, and take a few seconds to start. A look at many runs should mostly stay one call.
  const auto pending = std::ranges::find_if(seen.pods, is_pending);
  const Seconds usual_time(!is_alone ? 20 : pending == seen.pods.end() ? 2 : 10);
  return seen.time > creation_of(pending == seen.pods.end() ? seen.job : *pending) + usual_time;
}

Value warnings_in(const Kubectl& kubectl) {
  const ToolResult result = kubectl.attempt({"get", "events", "--field-selector=type=Warning", "--output=json"});
  return config::parse_json(result.out).value_or(Value())["items"];
}

Value latest_warning(const Value& warnings, const Snapshot& seen, const SavedPlan& saved) {
  Value latest;
  for (const Value& event : warnings.items()) {
    if (bears_on(event, seen, saved) && last_time_of(event) >= last_time_of(latest)) latest = event;
  }
  return latest;
}

}  // namespace sortie::kubernetes
