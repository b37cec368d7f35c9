#pragma once

#include "aws/caller.hpp"

namespace sortie::aws {

/// Reads keys anew from the first source that is set up, in the AWS command line's order. A source that is set up but
/// fails is a CallError: going on to the next could act as someone else. `job_profile` wins over the environment.
///
/// The search is ours so that it can say why a source failed, and assume roles through `caller`'s endpoints and CA
/// bundle. The SDK reads the keys of SSO, `aws login`, containers and instance roles.
Credentials find_credentials(const Caller& caller, const std::string& job_profile);

}  // namespace sortie::aws
