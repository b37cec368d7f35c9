#pragma once

#include <filesystem>

namespace sortie::node {

/// Turns a copy of a job's `kept_files` into one tree, where the nodes had a working folder each. Equal files count
/// once. Of different ones at one path the lowest rank's keeps it, and the others become `NAME.node-RANK.EXTENSION`.
void merge_kept_files(const std::filesystem::path& folder);

}  // namespace sortie::node
