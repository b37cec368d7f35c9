#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "engines/status.hpp"

namespace sortie::slurm {

/// A job as squeue or sacct lists it.
struct JobRow {
  std::string id;  ///< `ID_TASK` for a task of an array
  std::string state;
  int exit_code = 0;  ///< as a shell gives it
  std::optional<Time> started;
  std::optional<Time> ended;
  int node_count = 1;
  std::string hosts;
  std::string reason;
  std::string folder;

  [[nodiscard]] bool has_ended() const;
};

/// The rows of login.sh. Other lines, such as warnings, are skipped.
std::vector<JobRow> parse_job_rows(std::string_view text);

/// What attempt.sh and node.sh have left in a run's folder.
struct Traces {
  bool folder_exists = false;
  std::string claim;  ///< the id of the job that owns the run
  std::string array;  ///< the folder of the array that it was staged for, if any
  bool stop_requested = false;
  bool is_beating = false;  ///< an attempt has written its progress in the last minutes, and no end
  std::optional<Time> started;
  std::optional<std::int64_t> seconds_run;  ///< by all attempts, up to a minute ago
  std::string cause;                        ///< why the last attempt ended; empty when it has recorded none
  int exit_code = 0;
  std::optional<Time> ended;
  std::vector<Value> results;
  std::vector<Value> watch_states;
  std::string batch_log;  ///< its last lines

  /// Takes one record of login.sh's `look`.
  void add(std::string_view name, const std::string& content);
  /// Whether the job is over, whatever any cluster's queue holds. One that still waits obeys a stop as it starts.
  [[nodiscard]] bool prove_the_end() const;
};

/// For a job that Sortie did not start. `row` is empty when Slurm no longer knows it.
Status status_of(const std::optional<JobRow>& row);

/// Slurm says whether the job is alive. How it ended comes from the folder, which is still there when Slurm has
/// forgotten the job.
Status status_of(const std::optional<JobRow>& row, const Traces& traces, int node_count);

}  // namespace sortie::slurm
