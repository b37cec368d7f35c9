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

int number_in(const Value& text) { return static_cast<int>(parse_integer(text.text()).value_or(0)); }

}  // namespace

const Value& condition(const Value& object, std::string_view type) {
  static const Value none;
  const Value& found = named(object["status"]["conditions"], "type", type);
  return found["status"].text() == "True" ? found : none;
}

std::optional<int> rank_of(const Value& pod, const Value& job) {
  const Value& metadata = pod["metadata"];
  const Value& labels = metadata["labels"];
  if (labels.contains("ray.io/node-type")) return std::nullopt;
  if (const Value& index = metadata["annotations"]["batch.kubernetes.io/job-completion-index"]; index.is_text())
    return number_in(index);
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
  const Value& containers = pod["spec"]["containers"];
  const Value& training = named(containers, "name", container_name).is_null()
                              ? containers.item(0)
                              : named(containers, "name", container_name);
  statuses.push_back(named(pod["status"]["containerStatuses"], "name", training["name"].text()));
  return statuses;
}

bool is_finished(const Value& pod) {
  const std::string& phase = pod["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed";
}

bool is_evicted(const Value& pod) {
  return pod["metadata"].contains("deletionTimestamp") || !condition(pod, "DisruptionTarget").is_null() ||
         containers_of(pod).back()["state"]["terminated"]["exitCode"].integer() == evicted_code;
}

bool is_replacement(const Value& pod, const Value& job) {
  if (job["kind"].text() != facts_of(Kind::job).name) return false;
  if (job["spec"].contains("backoffLimitPerIndex"))
    return number_in(pod["metadata"]["annotations"]["batch.kubernetes.io/job-index-ignored-failure-count"]) > 0;
  // Other Jobs do not count replacements. A first pod is made as its Job starts, a replacement 10 s or more later.
  constexpr Seconds late{10};
  const auto started = parse_timestamp(job["status"]["startTime"].text());
  return job["spec"]["completions"].integer() == 1 && started &&
         parse_timestamp(pod["metadata"]["creationTimestamp"].text()) >= *started + late;
}

}  // namespace sortie::kubernetes
