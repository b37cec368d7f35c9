#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "core/base/finding.hpp"

namespace sortie::bundle {

/// Fills the buffer with an archive's next bytes and returns how many: 0 only at the end. It may throw.
using Pull = std::function<std::size_t(std::span<char>)>;

/// Extracts a `.tar.gz` into a folder, which is made if need be, replacing files of the same names. Nothing is written
/// outside it, and no link that it makes leads outside: such entries, and devices, are skipped with a warning each. Of
/// owners and modes only the run bit is kept. A damaged archive is an outside Error.
void unpack(const Pull& pull, const std::filesystem::path& into, Findings& findings);
void unpack(const std::filesystem::path& archive, const std::filesystem::path& into, Findings& findings);

}  // namespace sortie::bundle
