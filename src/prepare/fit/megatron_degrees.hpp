#pragma once

#include <string>
#include <string_view>

#include "prepare/fit/arithmetic.hpp"

namespace sortie::fit {

/// The parallel degrees of a trainer that descends from Megatron: Neuron, NeMo, checkpointless and part of verl.
struct MegatronDegrees {
  Term tensor;
  Term pipeline;
  Term context;
  Term expert;
  Term expert_tensor;  ///< the tensor degree when absent

  /// The ranks that share one copy of the model and one batch.
  [[nodiscard]] Terms group() const { return {tensor, pipeline, context}; }
};

MegatronDegrees megatron_degrees(const Setup& setup);
Strings megatron_degree_keys(Trainer trainer);

void megatron_degrees_divide_the_world(const Setup& setup, Faults& faults);

}  // namespace sortie::fit
