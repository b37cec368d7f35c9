#pragma once

#include "prepare/stages.hpp"

namespace sortie::runs {

/// A stored job holds the results of its `${...}`, so an override of a key that others were made of would not reach
/// them. This adds an error to the request for each such override, and drops the references of keys that are set anew.
/// `stored` is the job.json of which the request was made.
void report_stale_values(prepare::Request& request, const Value& stored);

}  // namespace sortie::runs
