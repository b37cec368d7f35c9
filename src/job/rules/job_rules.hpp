#pragma once

#include "job/job.hpp"
#include "job/rules/facts.hpp"

namespace sortie::rules {

/// The rules that hold on every back end.
void check_job(const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::rules
