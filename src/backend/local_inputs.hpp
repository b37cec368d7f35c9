#pragma once

#include <string>

#include "job/job.hpp"

namespace sortie::backend {

/// Whether the path is there on this machine. If not, that is a finding about `key`.
bool require_local_path(const std::string& key, const WrittenPath& written, Findings& findings);

/// Whether a channel's path is there on this machine. If not, that is a finding.
bool require_local_input(const Job& job, const std::string& name, const Channel& channel, Findings& findings);

}  // namespace sortie::backend
