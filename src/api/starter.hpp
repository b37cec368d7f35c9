#pragma once

#include <filesystem>
#include <vector>

namespace sortie::api {

/// Writes a job.yaml that runs as it is, and a train.py unless there is one. It overwrites nothing. Returns what it
/// wrote.
std::vector<std::filesystem::path> write_starter(const std::filesystem::path& folder);

}  // namespace sortie::api
