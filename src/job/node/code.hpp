#pragma once

#include <optional>
#include <string>

#include "core/bundle/manifest.hpp"
#include "job/job.hpp"

namespace sortie::node {

/// A git repository that some of the code comes from.
struct CodeRepository {
  std::string address;
  std::string ref;
  std::string commit;    ///< empty while unknown
  bool fetched = false;  ///< until then the manifest lacks its files
};

/// The job's code as the nodes will find it. Paths are relative to its top.
struct Code {
  bundle::Manifest manifest;
  std::optional<std::string> entry_point;
  std::optional<std::string> requirements;
  /// An S3 `source_dir`: an archive that is used as it is, so the manifest is empty.
  std::optional<std::string> archive_uri;
  std::optional<CodeRepository> repository;
  /// Whether the bundle is needed even where the image holds code of its own, as when the job has a `source_dir`.
  bool wins_over_image = false;

  /// Whether anything travels, or will once it is fetched.
  [[nodiscard]] bool travels() const { return archive_uri || repository || !manifest.files.empty(); }
};

/// Finds the entry point, `source_dir`, the dependencies and the requirements on this machine, and lists their files.
Code find_code(const Job& job, Findings& findings);

}  // namespace sortie::node
