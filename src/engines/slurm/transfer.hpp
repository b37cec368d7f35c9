#pragma once

#include "engines/engine.hpp"
#include "engines/slurm/login.hpp"
#include "engines/slurm/site.hpp"

namespace sortie::slurm {

/// Makes the run's folder on the cluster, uploads the code and the inputs that its store lacks, and copies the
/// checkpoints that the job continues from.
void stage(const RunRef& run, const Facts& facts, const Plan& plan, Login& login, Progress& progress);

void fetch_results(const Site& site, const fs::path& into, Login& login, Progress& progress);

}  // namespace sortie::slurm
