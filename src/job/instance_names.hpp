#pragma once

#include <set>
#include <string>

#include "core/base/finding.hpp"
#include "core/config/value.hpp"

namespace sortie::job {

/// Whether it is one of the SDK's instance types for local mode.
bool means_this_machine(std::string_view type);

/// Writes each instance type of the job in full, after looking it up in `instance_aliases`, and reports those that the
/// catalog lacks. The document need not have been checked against its shape.
void settle_instance_names(Value& document, Findings& findings);

/// The types that a resolved document names, each in full.
std::set<std::string> instance_types_in(Value document);

}  // namespace sortie::job
