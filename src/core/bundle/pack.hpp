#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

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
  keep,    ///< a file of its own unless it is large, so that damage elsewhere does not reach it
};

/// Puts the archive at `destination`, atomically. It is packed only when the cache has none of that digest, and the
/// copy at `destination` outlives the cache's.
void store(const Manifest& manifest, const std::filesystem::path& destination, Progress& progress,
           Purpose purpose = Purpose::launch);

}  // namespace sortie::bundle
