#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engines/slurm/settings.hpp"

namespace sortie::slurm {

/// What attempt.sh needs beyond `stop_grace` to end an attempt.
inline constexpr Seconds time_to_requeue{15};

/// One of sbatch's forms (`M`, `M:S`, `H:M:S`, `D-H`, `D-H:M`, `D-H:M:S`), or a duration with units. Never zero.
std::optional<Seconds> parse_time_limit(std::string_view text);
/// `[D-]HH:MM:00`, rounded up, since Slurm counts in minutes.
std::string format_time_limit(Seconds limit);

/// The job's `--time`. Empty when it names no limit, which leaves that to the partition.
std::optional<Seconds> attempt_limit(const Job& job, const Settings& settings);

enum class AtLimit { stop, requeue_if_saved, requeue };

/// What follows an attempt that reaches its limit. `written_max_run` is zero unless the user gave one: a `max_run` that
/// comes from `max_cost` does not ask for requeues.
AtLimit at_limit(const Job& job, const Settings& settings, Seconds written_max_run);

}  // namespace sortie::slurm
