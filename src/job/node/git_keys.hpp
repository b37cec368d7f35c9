#pragma once

#include <optional>
#include <string>

#include "job/node/added_code.hpp"
#include "job/shape.hpp"

/// The keys that name a git repository.
namespace sortie::node {

job::Field git_config_key();

/// The code that `git_config` names, if the job has that key.
std::optional<RepositoryCode> git_config_code(const Job& job, Findings& findings);

/// Reads `repo`, `branch`, `commit` and the credentials of the checked map at `key`. A `repo` that is absent is
/// `otherwise`, and what the user did not choose is then fetched only once.
remote::Repository read_repository(const Job& job, const std::string& key, remote::Repository otherwise,
                                   Findings& findings);

/// `text` as a path below a repository's top, which is empty for the top itself. One that leads out is a finding.
std::string path_in_repository(const std::string& text, const std::string& key, Findings& findings);

/// Takes the credentials out of the map at `key`, and returns those that are secret.
Strings remove_credentials(Value& document, const std::string& key);

}  // namespace sortie::node
