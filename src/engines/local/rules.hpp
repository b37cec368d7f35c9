#pragma once

#include "job/rules/facts.hpp"
#include "job/job.hpp"

namespace sortie::local {

void check_rules(const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::local
