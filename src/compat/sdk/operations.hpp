#pragma once

#include <string_view>

#include "core/base/progress.hpp"
#include "core/config/value.hpp"

namespace sortie::sdk {

/// Does for the Python package what the SageMaker Python SDK does with boto3. `question` holds the operation's
/// arguments, and under `job` the keys that say where AWS is. Only that package calls this, so it may change with it.
Value perform(std::string_view operation, const Value& question, Progress& progress);

}  // namespace sortie::sdk
