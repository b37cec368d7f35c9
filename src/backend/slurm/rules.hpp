#pragma once

#include "backend/slurm/script.hpp"
#include "check/facts.hpp"

namespace sortie::slurm {

void check_rules(const Launch& launch, const Facts& facts, Findings& findings);

}  // namespace sortie::slurm
