#pragma once

#include <array>
#include <string_view>

#include "engines/kubernetes/settings.hpp"

namespace sortie::kubernetes {

struct KindFacts {
  std::string_view name;
  std::string_view api_version;
  std::string_view resource;  ///< as kubectl takes it
  /// A pod's name must be a DNS label, and so must those of the Services that operators derive from the job's.
  std::size_t longest_name;
};

/// In the order of `Kind`.
inline constexpr std::array kinds{
    KindFacts{"Job", "batch/v1", "jobs.batch", 57},
    KindFacts{"PyTorchJob", "kubeflow.org/v1", "pytorchjobs.kubeflow.org", 50},
    KindFacts{"HyperPodPyTorchJob", "sagemaker.amazonaws.com/v1", "hyperpodpytorchjobs.sagemaker.amazonaws.com", 50},
    KindFacts{"RayJob", "ray.io/v1", "rayjobs.ray.io", 47},
    KindFacts{"JobSet", "jobset.x-k8s.io/v1alpha2", "jobsets.jobset.x-k8s.io", 45},
    KindFacts{"TrainJob", "trainer.kubeflow.org/v1alpha1", "trainjobs.trainer.kubeflow.org", 45},
};

constexpr const KindFacts& facts_of(Kind kind) { return kinds.at(static_cast<std::size_t>(kind)); }

/// On every object of a run, with the run's id.
inline constexpr std::string_view run_label = "sortie/run";
/// On a pod that only copies files.
inline constexpr std::string_view transfer_label = "sortie/transfer";
/// Put on a pod to ask its runner to stop. Unlike a deletion, this keeps the pod's log.
inline constexpr std::string_view stop_annotation = "sortie/stop";
/// With "false", Istio adds no proxy to a pod. That container would never end.
inline constexpr std::string_view istio_label = "sidecar.istio.io/inject";
inline constexpr std::string_view queue_label = "kueue.x-k8s.io/queue-name";
/// On the pods of a JobSet, and so of a TrainJob.
inline constexpr std::string_view job_set_label = "jobset.sigs.k8s.io/jobset-name";
/// Kubeflow insists on this name in a PyTorchJob.
inline constexpr std::string_view container_name = "pytorch";
/// What a TrainJob's runtime calls that container, and its JobSet's one Job.
inline constexpr std::string_view trainer_name = "node";
/// The init container that makes the run's folders on the claim.
inline constexpr std::string_view folder_maker_name = "sortie-folders";
/// The one that follows it as root, and makes those that the image's user could not.
inline constexpr std::string_view folder_giver_name = "sortie-folders-root";
/// The sidecar that tells of results that go with a pod that has no runner.
inline constexpr std::string_view watcher_name = "sortie-watcher";
/// What a pod with a runner prints first. A log without it has lost its beginning.
inline constexpr std::string_view opening_line = "sortie: the log of this pod starts here";
/// The runner's exit code when its pod is taken away, which is no failure of the job.
inline constexpr int evicted_code = 197;

/// The Job that holds the pods of one of our JobSets or TrainJobs.
inline std::string replicated_job_name(const std::string& name) {
  return name + "-" + std::string(trainer_name) + "-0";
}

}  // namespace sortie::kubernetes
