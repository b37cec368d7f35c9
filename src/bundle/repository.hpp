#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "bundle/git_config.hpp"

namespace sortie::bundle {

/// A git working tree, read from its files: starting git would cost as much as all the rest of `plan`.
class Repository {
 public:
  /// The one whose top is this folder, be it a clone, a worktree or a submodule; else null.
  static std::shared_ptr<Repository> at(const std::filesystem::path& folder);

  Repository(std::filesystem::path top, std::filesystem::path git_folder);

  /// The patterns of the global excludes file, then those of `info/exclude`.
  [[nodiscard]] std::string excludes() const;

  // `path` is absolute and below the top. The index is read on the first call.
  bool tracks(const std::filesystem::path& path);
  bool tracks_below(const std::filesystem::path& path);

 private:
  const Strings& tracked();

  std::filesystem::path top_;
  std::filesystem::path git_folder_;
  std::filesystem::path common_folder_;  ///< what worktrees share
  GitConfig config_;
  std::optional<Strings> tracked_;
};

}  // namespace sortie::bundle
