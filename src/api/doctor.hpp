#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "prepare/pipeline.hpp"

namespace sortie::api {

std::string_view name_of(Diagnosis::State state);

/// The state of this machine, and if `online` of its access to AWS. Every question has a deadline. `job` may be empty;
/// if not, its `python`, `region` and `profile` are the ones that are examined.
std::vector<Diagnosis> examine_machine(const Job& job, bool online, Engines& engines);

/// Adds to the job's findings what `check` would find, and sums that up. If `online`, it also looks at a Slurm node.
std::vector<Diagnosis> examine_job(prepare::Prepared& prepared, bool online, Engines& engines);

}  // namespace sortie::api
