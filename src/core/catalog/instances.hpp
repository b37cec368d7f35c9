#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sortie::catalog {

// Every function here takes an instance type with or without `ml.`.

struct Instance {
  std::string_view type;    ///< `ml.p4d.24xlarge`
  std::string_view family;  ///< `p4d`
  /// False for a type that SageMaker offers but no source describes. All below is then 0, meaning unknown.
  bool described = false;
  int vcpus = 0;
  double memory_gib = 0;
  std::string_view accelerator;       ///< `NVIDIA A100`; empty for none
  double accelerator_memory_gib = 0;  ///< of one GPU or Neuron chip
  int gpus = 0;
  int neuron_chips = 0;
  int neuron_cores = 0;  ///< as a job sees them: Trainium2 pairs its physical cores by default
  int physical_neuron_cores = 0;
  int efa_interfaces = 0;
  int nvme_gb = 0;

  /// GPUs or Neuron cores: one for each training process.
  [[nodiscard]] int devices() const { return gpus + neuron_cores; }
};

std::span<const Instance> all_instances();
/// Null when the catalog lacks it.
const Instance* find_instance(std::string_view type);
/// The instance of a family that has one size, such as `p4de`; else null.
const Instance* only_size_of(std::string_view family);

// These go by the name alone, so they also serve types that the catalog lacks.

/// `p4d`; empty unless the type has the form FAMILY.SIZE.
std::string_view family_of(std::string_view type);
/// `gpu` for the families g and p and for `local_gpu`, `trn` for Trainium, else `cpu`.
std::string_view processor_of(std::string_view type);
/// Whether it takes the `inference_graviton` images.
bool is_graviton(std::string_view type);

struct InstanceVerdict {
  enum class Kind {
    known,
    malformed,  ///< not FAMILY.SIZE
    typo,       ///< close to a known type, and not what AWS would name a new one
    unlisted,   ///< well formed, and perhaps newer than the catalog
  };
  Kind kind = Kind::known;
  std::string nearest;  ///< a known type that is close, if any; always there for a typo
};

InstanceVerdict judge_instance(std::string_view type);

}  // namespace sortie::catalog
