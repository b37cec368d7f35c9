#pragma once

#include "prepare/pipeline.hpp"
#include "runs/record/run.hpp"

/// Turns each `inputs.NAME: {run, part}` into an ordinary input. See job/run_inputs.hpp.
namespace sortie::runs {

/// As far as the records tell: it reaches no engine, and changes nothing.
void locate_results(prepare::Prepared& prepared, Engines& engines);

/// The runs that the job must wait for, each as an `Awaited::reference`.
Strings awaited_by(const Job& job);

/// Before `make_ready`, when nothing is left to wait for. It fetches the results that the job's nodes cannot reach. An
/// input Error when one is missing or empty.
void bring_results(prepare::Prepared& prepared, Engines& engines);

/// The same for a group's job. Without a result the group is given up, and this is false.
bool bring_results_or_abandon(prepare::Prepared& prepared, const Run& group, Engines& engines);

}  // namespace sortie::runs
