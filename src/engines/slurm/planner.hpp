#pragma once

#include "engines/engine.hpp"
#include "engines/slurm/login.hpp"

namespace sortie::slurm {

/// Lists the inputs to upload, and looks at those that are used in place: on `slurm.host`, only with `Reach::submit`.
void gather(const Job& job, Reach reach, Logins& logins, Facts& facts, Findings& findings);

/// It sends `script`. Its `engine` is a Site with `sbatch` (the options), `split_stderr`, `checkpoints`, the `folders`
/// and `links` to make, and `stored`: where `code` and each of the `inputs` lie by content.
Plan plan(const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::slurm
