#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "prepare/engines.hpp"

namespace sortie::runs {

/// The run's state now. A run whose launcher died while sending is looked for on its engine, and an end is recorded.
/// An Error when the engine does not answer.
Status observe(const Run& run, Engines& engines);

/// The same for many, with one call to each engine. Those that cannot be told are `unknown`, with the reason.
std::vector<Status> observe_all(std::span<const Run> runs, Engines& engines);

/// Empty while the engine is not known to have the job.
std::optional<SubmittedRun> as_submitted(const Run& run);

/// The same, but asks the engine where the record does not say, as after a crash or on a full disk.
std::optional<SubmittedRun> find_submitted(const Run& run, Engines& engines);

/// Record that the engine has the job, and that the job has begun to run, as far as the disk allows.
void note_arrival(const SubmittedRun& job);
void note_start(const Run& run, Time time);

/// Whether the status is that of a job which its engine never had.
bool was_never_sent(const Status& status);

bool is_sweep(const Run& run);

/// The JSON of `run`, `status`, `wait` and `stop`.
Value report(const Run& run, const Status& status);

/// A full or read-only disk must not hide an answer, so a failure to write is passed over.
void record_if_possible(const std::function<void()>& record);

}  // namespace sortie::runs
