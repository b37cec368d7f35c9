#pragma once

#include "job/job.hpp"
#include "job/types.hpp"

namespace sortie::job {

/// The type of `inputs`.
Type<Named<Channel>> channels();

/// The dotted key under which a channel was written: `inputs.NAME`, or `inputs` for one that stands alone.
std::string key_of_channel(const Job& job, std::string_view name);

}  // namespace sortie::job
