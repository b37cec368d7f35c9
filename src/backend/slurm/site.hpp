#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "config/value.hpp"

namespace sortie::slurm {

/// Where a run lies on its cluster. docs/slurm.md lists the folder's files.
struct Site {
  std::optional<std::string> host;
  std::filesystem::path folder;  ///< empty for a job that Sortie did not start

  /// From a plan's `engine`, or from a handle.
  static Site from(const Value& stored) {
    return {stored["host"].is_text() ? std::optional(stored["host"].text()) : std::nullopt, stored["folder"].text()};
  }
  [[nodiscard]] Value to_value() const { return Value::map({{"host", host}, {"folder", folder.string()}}); }

  [[nodiscard]] std::filesystem::path launch() const { return folder / "launch"; }
};

}  // namespace sortie::slurm
