#pragma once

#include "job/node/code.hpp"

/// A path that the requirements name must be on the nodes, where pip starts at the top of the code.
namespace sortie::node {

/// Adds to the code what the requirements name and it lacks, where that can lie at the path that they give. Any other
/// path is a finding at its line.
void complete_requirements(Code& code, const Job& job, Findings& findings);

/// The findings alone, for code that is not from this machine.
void check_requirements(Code code, const Job& job, Findings& findings);

bool names_conda_environment(const Job& job);

/// Whether an absolute path means on the job's nodes what it means here.
bool runs_on_this_disk(const Job& job);

}  // namespace sortie::node
