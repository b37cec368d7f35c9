#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"

namespace sortie::kubernetes {
namespace {

const Value& named(const Value& list, std::string_view field, std::string_view name) {
  static const Value none;
  const auto found =
      std::ranges::find(list.items(), name, [&](const Value& item) -> std::string_view { return item[field].text(); });
  return found == list.items().end() ? none : *found;
}

constexpr std::string_view group_label = "jobset.sigs.k8s.io/replicatedjob-name";

int pods_of_one_job(const Value& group) {
  const Value& spec = group["template"]["spec"];
  return static_cast<int>(std::max<std::int64_t>(spec["completions"].integer(), 1));
}

int number_in(const Value& text) { return static_cast<int>(parse_integer(text.text()).value_or(0)); }

/// How many pods come before those of this one's Job, in its JobSet.
int pods_before(const Value& labels, const Value& job) {
  int count = 0;
  for (const Value& group : job["spec"]["replicatedJobs"].items()) {
    if (group["name"] == labels[group_label])
      return count + (number_in(labels["jobset.sigs.k8s.io/job-index"]) * pods_of_one_job(group));
    count += pods_of_replicated_job(group);
  }
  return 0;
}

}  // namespace

Time time_in(const Value& stamp) { return parse_timestamp(stamp.text()).value_or(Time()); }

int pods_of_replicated_job(const Value& group) {
  return static_cast<int>(group.contains("replicas") ? group["replicas"].integer() : 1) * pods_of_one_job(group);
}

const Value& training_container_in(const Value& spec) {
  for (const std::string_view name : {container_name, trainer_name}) {
    if (const Value& found = named(spec["containers"], "name", name); !found.is_null()) return found;
  }
  return spec["containers"].item(0);
}

const Value& security_setting(const Value& spec, std::string_view field) {
  const Value& container = training_container_in(spec);
  // A patch may hold only a sidecar.
  const bool is_training = container["name"].text() == container_name || container["name"].text() == trainer_name;
  return (is_training && container["securityContext"].contains(field) ? container : spec)["securityContext"][field];
}

const Value& condition(const Value& object, std::string_view type) {
  static const Value none;
  const Value& found = named(object["status"]["conditions"], "type", type);
  return found["status"].text() == "True" ? found : none;
}

std::optional<int> rank_of(const Value& pod, const Value& job) {
  const Value& metadata = pod["metadata"];
  const Value& labels = metadata["labels"];
  const bool is_initializer =
      job["kind"].text() == facts_of(Kind::train_job).name && labels[group_label].text().ends_with("-initializer");
  if (labels.contains("ray.io/node-type") || is_initializer) return std::nullopt;
  if (const Value& index = metadata["annotations"]["batch.kubernetes.io/job-completion-index"]; index.is_text())
    return pods_before(labels, job) + number_in(index);
  if (const Value& index = labels["training.kubeflow.org/replica-index"]; index.is_text()) {
    const bool follows_master = labels["training.kubeflow.org/replica-type"].text() == "worker" &&
                                job["spec"]["pytorchReplicaSpecs"].contains("Master");
    return number_in(index) + (follows_master ? 1 : 0);
  }
  // A Deployment's pods have no order, and the end of such a name may happen to be all digits.
  if (labels.contains("pod-template-hash")) return 0;
  const std::string& name = metadata["name"].text();
  return job["kind"].text() == facts_of(Kind::hyperpod_pytorch_job).name ? number_in(name.substr(name.rfind('-') + 1))
                                                                         : 0;
}

std::vector<Value> containers_of(const Value& pod) {
  std::vector<Value> statuses;
  for (const Value& status : pod["status"]["initContainerStatuses"].items()) {
    if (!named(pod["spec"]["initContainers"], "name", status["name"].text()).contains("restartPolicy"))
      statuses.push_back(status);
  }
  const Value& training = training_container_in(pod["spec"]);
  statuses.push_back(named(pod["status"]["containerStatuses"], "name", training["name"].text()));
  return statuses;
}

const Value& watcher_of(const Value& pod) {
  return named(pod["status"]["initContainerStatuses"], "name", watcher_name);
}

std::map<int, const Value*> current_pods(const Snapshot& seen) {
  std::map<int, const Value*> pods;
  for (const Value& pod : seen.pods) {
    const auto rank = rank_of(pod, seen.job);
    if (!rank || is_evicted(pod)) continue;
    if (!pods.contains(*rank) || !is_over_its_limit(*pods[*rank])) pods[*rank] = &pod;
  }
  return pods;
}

bool lacks_pods(const Snapshot& seen, const SavedPlan& saved) {
  return std::cmp_less(current_pods(seen).size(), saved.pods_at_once());
}

bool is_finished(const Value& pod) {
  const std::string& phase = pod["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed";
}

bool is_over_its_limit(const Value& pod) {
  return pod["status"]["reason"].text() == "Evicted" && condition(pod, "DisruptionTarget").is_null() &&
         pod["status"]["message"].text().contains("limit");
}

bool is_overdue(const Value& pod, Time now) {
  constexpr Seconds time_to_confirm{15};
  // The stamp is the end of the pod's grace.
  const Value& deadline = pod["metadata"]["deletionTimestamp"];
  return deadline.is_text() && now > time_in(deadline) + time_to_confirm;
}

bool is_evicted(const Value& pod) {
  if (is_over_its_limit(pod)) return false;
  return pod["metadata"].contains("deletionTimestamp") || !condition(pod, "DisruptionTarget").is_null() ||
         containers_of(pod).back()["state"]["terminated"]["exitCode"].integer() == evicted_code;
}

bool is_replacement(const Value& pod, const Value& job) {
  if (number_in(pod["metadata"]["annotations"]["batch.kubernetes.io/job-index-ignored-failure-count"]) > 0) return true;
  if (job["kind"].text() != facts_of(Kind::job).name || job["spec"].contains("backoffLimitPerIndex")) return false;
  // Other Jobs do not count replacements. A first pod is made as its Job starts, a replacement 10 s or more later.
  constexpr Seconds late{10};
  const auto started = parse_timestamp(job["status"]["startTime"].text());
  return job["spec"]["completions"].integer() == 1 && started &&
         parse_timestamp(pod["metadata"]["creationTimestamp"].text()) >= *started + late;
}

}  // namespace sortie::kubernetes
