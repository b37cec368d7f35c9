#pragma once

#include "prepare/engines.hpp"
#include "runs/record/run.hpp"

/// The job key `on_end`. A waiter in the background, `sortie await`, follows the run and then runs the line. No other
/// process does, so the line has the launcher's variables, and outlives a terminal.
namespace sortie::runs {

/// Notes a job's `on_end` in a run's folder, if it has one.
void record_on_end(const fs::path& run_folder, const Job& job);

/// Starts a waiter, unless one lives or nothing is left for it to do. Returns whether it did.
bool start_waiter(const Run& run, Engines& engines);

/// All that the waiter does. It holds the lock that `start_waiter` has handed it.
void wait_and_run_on_end(const Run& run, Engines& engines);

/// For a run that has ended: gives a live waiter some time to finish.
void let_on_end_finish(const Run& run);

/// `{state, exit_code, output}`, or null for a run without `on_end`. docs/runs.md lists the states.
Value state_of_on_end(const Run& run);

}  // namespace sortie::runs
