#pragma once

#include "engines/slurm/script.hpp"
#include "job/rules/facts.hpp"

namespace sortie::slurm {

void check_rules(const Launch& launch, const Facts& facts, Findings& findings);

}  // namespace sortie::slurm
