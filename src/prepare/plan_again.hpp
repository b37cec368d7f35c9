#pragma once

#include "prepare/pipeline.hpp"

namespace sortie::prepare {

/// Runs the stages after `decode` again, offline, once the caller has added to what was decoded.
void plan_again(Prepared& prepared, Engines& engines);

}  // namespace sortie::prepare
