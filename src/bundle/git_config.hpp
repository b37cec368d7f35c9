#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace sortie::bundle {

/// The few settings of git's that decide what is ignored.
struct GitConfig {
  std::filesystem::path excludes_file;  ///< core.excludesFile, or its default
  std::size_t hash_bytes = 20;          ///< of an object's name
};

/// Reads the system's, the user's and then the repository's file, which may be empty, with their `[include]`s.
GitConfig read_git_config(const std::filesystem::path& repository_file);

/// A file of git's or of ignore rules. Like git, this passes over one that is absent or cannot be read.
std::optional<std::string> read_if_possible(const std::filesystem::path& path);

}  // namespace sortie::bundle
