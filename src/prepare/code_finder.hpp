#pragma once

#include <map>
#include <optional>
#include <string>

#include "job/node/added_code.hpp"

namespace sortie::prepare {

/// The user's own code as an earlier run kept it.
struct StoredCode {
  std::filesystem::path folder;  ///< where it is unpacked; empty when the run had none
  Value about;                   ///< `code` of its job.json
};

bundle::Manifest files_of(const StoredCode& stored, Findings& findings);

/// Finds a job's own code, and remembers it, so that a sweep reads its files once.
class CodeFinder {
 public:
  /// `stored`, if there is any; else the files on this machine that `repository` does not hold.
  node::Code find(const Job& job, const std::optional<node::RepositoryCode>& repository,
                  const std::optional<StoredCode>& stored, Findings& findings);

  /// The commit that the job's own code was checked out at, if it lies in a git repository.
  Value commit_of(const Job& job, const std::optional<StoredCode>& stored);

 private:
  std::map<std::string, std::pair<node::Code, Findings>> found_;
  std::map<std::filesystem::path, Value> commits_;
};

}  // namespace sortie::prepare
