#pragma once

#include "job/job.hpp"
#include "job/types.hpp"

namespace sortie::job {

/// The type of `distribution`: one word, or the SDK's map.
Type<Distribution> distribution();

/// `none`, or the launcher's word in a job file.
std::string_view name_of(Launcher launcher);

/// Whether the SDK's map turns on the strategy at a dotted path, such as `smdistributed.dataparallel`.
bool is_enabled(const Distribution& distribution, std::string_view strategy);

/// `processes_per_host`, from the job or else from its MPI settings.
std::optional<int> processes_per_host(const Job& job);

}  // namespace sortie::job
