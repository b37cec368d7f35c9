#pragma once

#include "aws/caller.hpp"

namespace sortie::aws {

/// Reads keys anew from the first source that is set up, in the AWS command line's order. A source that is set up but
/// fails is a CallError: going on to the next could act as someone else. `job_profile` wins over the environment.
///
/// The SDK's own chain would do that, hides why a source failed, and assumes roles without regard to endpoints or CA
/// bundles. So only SSO, `aws login`, containers and instance roles are left to it.
Keys find_keys(const Caller& caller, const std::string& job_profile);

}  // namespace sortie::aws
