#pragma once

#include "job/rules/facts.hpp"
#include "job/job.hpp"

namespace sortie::check {

/// The rules that hold on every back end.
void check_job(const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::check
