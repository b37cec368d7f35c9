#pragma once

#include "core/search/space.hpp"
#include "prepare/pipeline.hpp"

/// A sweep stores its jobs resolved, but an adaptive search chooses their values later. So each job also stores how
/// its other keys are made of the open ones.
namespace sortie::runs {

/// A searched variable that nothing refers to would make all jobs alike.
void refuse_unused_variables(const search::Space& space, const prepare::Request& job, Findings& findings);

/// Settles the keys on which the code, the machines or the place of a job depend. They keep their drawn values, and a
/// note says so.
void settle_keys_needed_at_launch(search::Space& space, const prepare::Request& job, Findings& findings);

/// By dotted key, the values that are made of open keys, as `${...}` texts.
Value made_of_open_keys(const search::Space& space, const prepare::Request& job);

}  // namespace sortie::runs
