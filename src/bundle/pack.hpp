#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "base/progress.hpp"
#include "bundle/manifest.hpp"

namespace sortie::bundle {

/// Streams the manifest as a reproducible `.tar.gz` to `sink`, in order and in bounded memory, compressing on all
/// cores. A file that has changed since the scan is an Error, so an archive never differs from its digest.
void pack(const Manifest& manifest, const std::function<void(std::string_view)>& sink, Progress& progress);

/// The same bytes, from the cache if it has them.
void send(const Manifest& manifest, const std::function<void(std::string_view)>& sink, Progress& progress);

/// Puts the archive at `destination`, atomically. It is packed only when the cache has none of that digest, and the
/// copy at `destination` outlives the cache's.
void store(const Manifest& manifest, const std::filesystem::path& destination, Progress& progress);

}  // namespace sortie::bundle
