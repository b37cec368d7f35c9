#pragma once

#include <filesystem>
#include <vector>

namespace sortie {

/// The subfolders of the cache. Each entry's name starts with a digest.
enum class Cache { bundles, downloads, git, prices, s3, scripts, sources };

/// For reading: the folder may not exist.
std::filesystem::path cache_folder(Cache section);
/// For writing: the folder exists, and keeps other users out.
std::filesystem::path make_cache_folder(Cache section);

/// Sortie's own entries in the cache, half-written ones too. The folder may hold other programs' files too.
std::vector<std::filesystem::path> cache_entries();

}  // namespace sortie
