#pragma once

#include "engines/engine.hpp"
#include "engines/slurm/login.hpp"

/// A handle is a Site with `id`, `nodes` and `split_stderr`; that of a job that Sortie did not start has `log`.
namespace sortie::slurm {

/// One squeue for each host, and one sacct if that leaves a question open.
std::vector<Status> statuses_of(std::span<const RunRef> runs, Logins& logins);

LogPage read_logs(const Handle& handle, const Value& cursor, std::optional<int> rank, Logins& logins);

}  // namespace sortie::slurm
