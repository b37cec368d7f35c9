#pragma once

#include "core/config/value.hpp"

namespace sortie::job {

/// In an unresolved job's `environment`, turns into plain text each `${NAME}` that is the runner's to fill in: a
/// value's own variable, and a variable that a path starts with.
void escape_node_variables(Value& job);

/// No shell reads `environment`, so advice to leave a variable to one would not work there.
void mend_advice_on_variables(Findings& findings);

}  // namespace sortie::job
