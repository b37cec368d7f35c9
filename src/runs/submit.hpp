#pragma once

#include "prepare/pipeline.hpp"
#include "runs/record/run.hpp"

namespace sortie::runs {

/// How often a job is sent while the replies get lost.
inline constexpr int most_sendings = 4;

/// True when the job itself is at fault, not an outage or bad credentials.
bool is_about_the_job(const Error& refusal);

/// Makes the run's folder, as yet without the code.
NewRun record(const prepare::Prepared& prepared, Engines& engines);

/// Records the run, stages it, and sends it to its engine exactly once. The job must be ready, and have no errors.
/// A refusal is thrown. For a group's job it is recorded instead: as a `Wait` if it lacks room, else as its end.
Run submit(const prepare::Prepared& prepared, Engines& engines);

/// Sends a staged run that its engine is not known to have.
void send_again(const Run& run, Engine& engine, const Named<std::string>& secrets, Progress& progress);

/// Sends a run that has an ongoing `Wait`.
void send_waiting(const Run& run, Engine& engine, const Named<std::string>& secrets, Progress& progress);

/// Ends a group's run that its engine certainly does not have, and removes what was staged for it.
void end_unsent(const Run& run, Status end, Engine& engine, Progress& progress);

/// Removes a run that its engine certainly does not have, with what was staged for it.
void discard(const Run& run, Engine& engine, Progress& progress);

}  // namespace sortie::runs
