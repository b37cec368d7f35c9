#pragma once

#include "backend/backend.hpp"
#include "backend/slurm/login.hpp"
#include "backend/slurm/site.hpp"

namespace sortie::slurm {

/// Makes the run's folder on the cluster, and uploads the code and the inputs that its store lacks.
void stage(const Run& run, const Facts& facts, const Plan& plan, Login& login, Progress& progress);

void fetch_results(const Site& site, const fs::path& into, Login& login, Progress& progress);

/// Undoes `stage`. What lies in the store goes with the last run that uses it.
void release(const Run& run, bool checkpoints_too, Logins& logins, Progress& progress);

}  // namespace sortie::slurm
