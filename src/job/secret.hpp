#pragma once

#include "job/job.hpp"
#include "job/types.hpp"

namespace sortie::job {

/// The type of `secrets`.
Type<Named<Secret>> secrets();

/// Reads the secrets' values from this machine. One that is missing is a finding, unless it is optional.
Named<std::string> read_secrets(const Job& job, Findings& findings);

}  // namespace sortie::job
