#pragma once

#include "runs/record/run.hpp"

namespace sortie::runs {

/// Where the script failed on a file or a module that the working copy has and the bundle lacks, adds that to the
/// reason, with how to bring it. Only this side can tell: a node may not see the working copy.
void explain_unpacked(const Run& run, Status& status);

}  // namespace sortie::runs
