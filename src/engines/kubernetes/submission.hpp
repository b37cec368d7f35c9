#pragma once

#include "engines/engine.hpp"

namespace sortie::kubernetes {

/// Fails when the cluster does not answer, lacks the kind, or has a job of the plan's name.
void require_free_name(const Plan& plan);

/// The job is created last, so one that exists has all that it needs. It then comes to own the rest.
std::expected<Handle, Error> submit(const Run& run, const Named<std::string>& secrets);
std::optional<Handle> find(const Run& run);
std::optional<ForeignJob> adopt(const Job& job, const std::string& name);

/// A dry run on the server, and a look for what the pods will need.
void verify(const Job& job, const Plan& plan, Findings& findings);

}  // namespace sortie::kubernetes
