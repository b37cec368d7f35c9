#pragma once

#include <vector>

#include "core/bundle/manifest.hpp"

namespace sortie::bundle {

/// The files of an archive, sorted by path, without their digests. Those on disk have their size and run bit.
std::vector<File> list_files(const Contents& contents, Findings& findings);

}  // namespace sortie::bundle
