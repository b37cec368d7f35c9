#pragma once

#include <string_view>

#include "job/job.hpp"

namespace sortie::node {

/// Whether SageMaker's toolkit keeps this hyperparameter for itself, so that no script is given it.
bool is_reserved_hyperparameter(std::string_view name);

/// The hyperparameters that the script gets: the job's, less the reserved ones, plus model parallelism's
/// `mp_parameters`.
Value script_hyperparameters(const Job& job);

/// One `key=value` for each leaf, in the order written, which Hydra's override grammar reads back to the same value.
Strings hydra_words(const Value& hyperparameters);

/// The words for a map of hyperparameters.
Strings hyperparameter_words(const Value& hyperparameters, ArgumentStyle style);

/// `args`, then the hyperparameters.
Strings script_arguments(const Job& job);

}  // namespace sortie::node
