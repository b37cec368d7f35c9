#pragma once

#include "prepare/script/reading.hpp"

namespace sortie::script {

/// The findings of the group `script`. `others` are the job's findings so far.
Findings check(const Job& job, const Reading& reading, const Findings& others);

/// Reports what argparse would refuse or misread of the job's arguments. Where that is not sure, or differs between
/// versions of Python, it reports nothing.
void check_arguments(const Job& job, const Parser& parser, Findings& findings);

/// Reports the `#SBATCH` lines that the job does not honour. Slurm never sees them, since Sortie writes the batch
/// script.
void check_directives(const Job& job, const std::shared_ptr<const Source>& script, Findings& findings);

}  // namespace sortie::script
