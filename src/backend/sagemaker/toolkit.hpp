#pragma once

#include <string_view>

#include "backend/sagemaker/blueprint.hpp"

/// What the image's sagemaker-training toolkit can and cannot do.
namespace sortie::sagemaker {

/// Picks the runner. When that is the toolkit, what it cannot do is an error, and what it would change a warning.
RunnerChoice choose_runner(const Blueprint& blueprint, Findings& findings);

/// Whether the shell that the toolkit starts `entry_point` with may give it something other than this word.
bool toolkit_changes(std::string_view word, std::string_view entry_point);

/// Whether the entry of `HyperParameters` or `Environment` is within SageMaker's limits. `map` is the job's key for it.
bool fits_request(std::string_view map, const Value::Entry& entry);

}  // namespace sortie::sagemaker
