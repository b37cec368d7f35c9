#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runs/group_jobs.hpp"

namespace sortie::runs {

/// The run's state now. A run whose launcher died while sending is looked for on its engine, and an end is recorded.
/// An Error when the engine does not answer.
Status observe(const Run& run, Engines& engines);
/// The same for a caller that polls. `cache` is used only for a group.
Status observe(const Run& run, Engines& engines, GroupCache& cache);

/// The same for many, with one call to each engine. Those that cannot be told are `unknown`, with the reason.
std::vector<Status> observe_all(std::span<const Run> runs, Engines& engines);

/// Empty while the engine is not known to have the job.
std::optional<RunRef> as_submitted(const Run& run);

/// The same, but asks the engine where the record does not say, as after a crash or on a full disk.
std::optional<RunRef> find_submitted(const Run& run, Engines& engines);

/// Asks the engine whether it has the job of a run that has no handle yet.
std::optional<Handle> ask_for_job(const Run& run, Engine& engine);

/// Records that the engine has the job, as far as the disk allows. Returns the run with that handle.
RunRef note_arrival(const Run& run, const Handle& handle);

/// The error with a note added. One that was the user's mistake becomes `kind`.
Error with_note(const Error& error, ErrorKind kind, std::string code, std::string message, std::string hint);

/// Whether the status is that of a job which its engine never had.
bool was_never_sent(const Status& status);

bool is_sweep(const Run& run);

/// The JSON of `run`, `status`, `wait` and `stop`.
Value report(const Run& run, const Status& status);

/// A full or read-only disk must not hide an answer, so a failure to write is passed over.
void record_if_possible(const std::function<void()>& record);

}  // namespace sortie::runs
