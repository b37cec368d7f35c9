#pragma once

#include "engines/engine.hpp"

namespace sortie::kubernetes {

/// Its `objects` are in the order of their creation: the job comes last.
Plan plan(const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::kubernetes
