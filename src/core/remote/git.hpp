#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/progress.hpp"
#include "core/base/text.hpp"
#include "core/remote/web.hpp"

/// Git repositories as plain folders in the cache, one for each commit. A folder never changes once it is there.
namespace sortie::remote {

struct Repository {
  std::string address;  ///< a URL without credentials, or an absolute path
  std::string ref;      ///< a branch or a tag; empty for the default branch
  std::string commit;   ///< whole or its start; wins over `ref`
  /// Whether `ref` is looked up each time. Otherwise it stays pinned to the commit that it first named.
  bool follows_ref = false;
  /// They reach git in its environment alone, and only for this address's host.
  Credentials credentials;
  /// Submodules at, above or below these paths are fetched too. An empty path is the top.
  Strings with_submodules;
};

struct Checkout {
  std::filesystem::path folder;  ///< without `.git`, and links that lead outside
  std::string commit;
};

/// What `check_out` would give, when the cache alone can tell. It starts no process.
std::optional<Checkout> cached(const Repository& repository);

/// Empty when the repository has no such ref or commit. One that cannot be reached is an outside Error, and a submodule
/// that cannot be had an input Error. Files in Git LFS have their content where git-lfs is installed.
std::optional<Checkout> check_out(const Repository& repository, Progress& progress);

/// "ADDRESS at REF", for people.
std::string describe(const Repository& repository);

}  // namespace sortie::remote
