#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "job/node/code.hpp"

namespace sortie::prepare {

/// The user's own code as an earlier run kept it.
struct StoredCode {
  std::filesystem::path archive;  ///< empty when it had none
  Value about;                    ///< `code` of its job.json
};

/// Finds a job's own code, and remembers it, so that a sweep reads its files once.
class CodeFinder {
 public:
  using Search = std::function<node::Code(Findings&)>;

  /// `stored`, if there is any; else what `search` finds on this machine.
  node::Code find(const Job& job, const std::optional<StoredCode>& stored, const Search& search, Findings& findings);

  /// The commit that the job's own code was checked out at, if it lies in a git repository.
  Value commit_of(const Job& job, const std::optional<StoredCode>& stored);

 private:
  const node::Code& remembered(const std::string& key, const Search& search, Findings& findings);

  std::map<std::string, std::pair<node::Code, Findings>> found_;
  std::map<std::filesystem::path, Value> commits_;
};

}  // namespace sortie::prepare
