#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

#include "core/base/finding.hpp"
#include "core/base/progress.hpp"
#include "core/bundle/manifest.hpp"

namespace sortie::bundle {

/// Streams the manifest as a reproducible `.tar.gz` to `sink`, in order and in bounded memory, compressing on all
/// cores. A file that has changed since the scan is an Error, so an archive never differs from its digest.
void pack(const Manifest& manifest, const std::function<void(std::string_view)>& sink, Progress& progress);

/// The same bytes, from the cache if it has them.
void send(const Manifest& manifest, const std::function<void(std::string_view)>& sink, Progress& progress);

enum class Purpose {
  launch,  ///< read once, soon: it may be a hard link to the cache's
  keep,    ///< a separate copy unless it is large, so that damage to the cache's file cannot reach it
};

/// Puts the archive at `destination`, atomically. It is packed only when the cache has none of that digest, and the
/// copy at `destination` outlives the cache's.
void store(const Manifest& manifest, const std::filesystem::path& destination, Progress& progress,
           Purpose purpose = Purpose::launch);

/// Fills the buffer with an archive's next bytes and returns how many: 0 only at the end. It may throw.
using Pull = std::function<std::size_t(std::span<char>)>;

/// Extracts a `.tar.gz` into a folder, which is made if need be, replacing files of the same names. Nothing is written
/// outside it, and no link that it makes leads outside: such entries, and devices, are skipped with a warning each. Of
/// owners and modes only the run bit is kept. A damaged archive is an outside Error.
void unpack(const Pull& pull, const std::filesystem::path& into, Findings& findings);
void unpack(const std::filesystem::path& archive, const std::filesystem::path& into, Findings& findings);

}  // namespace sortie::bundle
