#pragma once

#include "job/job.hpp"

namespace sortie::rules {

/// For a back end that mounts no AWS file system and gives every node the whole of each channel as plain files: reports
/// the channels that ask for more.
void check_plain_channels(const Job& job, Findings& findings);

}  // namespace sortie::rules
