#pragma once

#include <optional>
#include <string>

#include "bundle/manifest.hpp"
#include "job/job.hpp"

namespace sortie::contract {

/// The job's code as the nodes will find it. Paths are relative to its top.
struct Code {
  bundle::Manifest manifest;
  std::optional<std::string> entry_point;
  std::optional<std::string> requirements;
  /// An S3 `source_dir`: an archive that is used as it is, so the manifest is empty.
  std::optional<std::string> archive_uri;
};

/// Finds the entry point, `source_dir`, the dependencies and the requirements on this machine, and lists their files.
Code find_code(const Job& job, Findings& findings);

}  // namespace sortie::contract
