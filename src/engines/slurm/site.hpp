#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "engines/stored.hpp"
#include "job/rules/facts.hpp"

namespace sortie::slurm {

/// Where a run lies on its cluster. docs/slurm.md lists the folder's files.
struct Site {
  std::optional<std::string> host;
  std::filesystem::path folder;  ///< empty for a job that Sortie did not start

  void fields(this auto& self, const auto& field) {
    field("host", self.host);
    field("folder", self.folder);
  }

  [[nodiscard]] std::filesystem::path launch() const { return folder / "launch"; }

  /// A path on the cluster, as the user would give it to `scp`.
  [[nodiscard]] std::string address_of(const std::string& path) const { return host ? *host + ":" + path : path; }

  [[nodiscard]] CheckpointPlace place_of(const std::filesystem::path& checkpoints) const {
    // All users of a host see the same files.
    return {host ? "slurm at " + host->substr(host->rfind('@') + 1) : "slurm",
            (checkpoints / "").lexically_normal().parent_path()};
  }
};

}  // namespace sortie::slurm
