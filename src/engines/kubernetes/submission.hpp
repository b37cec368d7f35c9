#pragma once

#include "engines/engine.hpp"

namespace sortie::kubernetes {

/// Fails when the cluster does not answer, lacks the kind, or has a job of the plan's name.
void require_free_name(const Plan& plan);

/// The job is created last, so one that exists has all that it needs. It then comes to own the rest.
std::expected<Handle, Error> submit(const RunRef& run, const Named<std::string>& secrets);
std::optional<FoundJob> look_up(const UnconfirmedRun& sought);
std::optional<FoundJob> look_up(const ForeignName& sought);

/// A dry run on the server, and a look for what the pods will need.
void verify(const Job& job, const Plan& plan, Findings& findings);

}  // namespace sortie::kubernetes
