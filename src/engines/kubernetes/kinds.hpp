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
};

constexpr const KindFacts& facts_of(Kind kind) { return kinds.at(static_cast<std::size_t>(kind)); }

/// On every object of a run, with the run's id.
inline constexpr std::string_view run_label = "sortie/run";
/// On a pod that only copies files.
inline constexpr std::string_view transfer_label = "sortie/transfer";
/// Put on a pod to ask its runner to stop. Unlike a deletion, this keeps the pod's log.
inline constexpr std::string_view stop_annotation = "sortie/stop";
/// Kubeflow insists on this name.
inline constexpr std::string_view container_name = "pytorch";
/// The init container that makes the run's folders on the claim.
inline constexpr std::string_view folder_maker_name = "sortie-folders";
/// What a pod with a runner prints first. A log without it has lost its beginning.
inline constexpr std::string_view opening_line = "sortie: the log of this pod starts here";
/// The runner's exit code when its pod is taken away, which is no failure of the job.
inline constexpr int evicted_code = 197;

}  // namespace sortie::kubernetes
