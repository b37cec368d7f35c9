#pragma once

#include "core/config/value.hpp"

namespace sortie::job {

/// In an unresolved job's `environment`, turns into plain text each `${NAME}` that is the runner's to fill in: a
/// value's own variable, and a variable that a path starts with.
void escape_node_variables(Value& job);

}  // namespace sortie::job
