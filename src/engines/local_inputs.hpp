#pragma once

#include <functional>
#include <string>

#include "job/job.hpp"

namespace sortie::engines {

/// Whether the path is there on this machine. If not, that is a finding about `key`.
bool require_local_path(const std::string& key, const WrittenPath& written, Findings& findings);

/// Whether a channel's path is there on this machine. If not, that is a finding.
bool require_local_input(const Job& job, const std::string& name, const Channel& channel, Findings& findings);

/// A channel is a folder, so outside a container a single file gets a link in one: {the link's path: the file}.
/// `folders` has each channel's, in the job's order.
Value links_to_single_files(const Job& job, const Named<std::string>& folders,
                            const std::function<bool(const std::string& channel)>& is_single_file);

}  // namespace sortie::engines
