#pragma once

#include <span>

#include "core/config/value.hpp"
#include "engines/status.hpp"

namespace sortie::engines {

/// How a job ended, from its nodes' result.json (runner/README.md). The first node to fail by itself decides it, unless
/// it has seen only a victim. Without a failure, one node that was stopped makes the job stopped.
Status status_of_results(std::span<const Value> results);

}  // namespace sortie::engines
