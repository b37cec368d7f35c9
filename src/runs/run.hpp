#pragma once

#include <optional>
#include <string>

#include "base/lock.hpp"
#include "config/value.hpp"
#include "runs/status.hpp"

namespace sortie {

/// How far a submission got, from the run's event log.
struct History {
  bool sending = false;  ///< the engine may have heard of it
  /// What the back end needs to reach the job, such as Slurm's job id. Set once the engine is known to have it.
  std::optional<Value> handle;
  bool stop_requested = false;
  std::optional<Status> end;
};

/// A run's folder. docs/runs.md describes its files.
struct Run {
  static constexpr int format = 1;

  fs::path folder;
  std::string id;
  std::string name;  ///< the engine's name for the job
  std::string backend;
  Time created;

  /// An outside Error with the code `run.damaged` or `run.newer-format` when it cannot be read.
  static Run open(const fs::path& folder);

  /// The plan as `plan --json` shows it, with the back end's own part under `engine`. Each call reads the file.
  [[nodiscard]] Value plan() const;
  [[nodiscard]] History history() const;

  void record_sending() const;
  void record_submitted(const Value& handle) const;
  void record_stop_requested() const;
  void record_end(const Status& status) const;

  /// Whether a live process is submitting it now.
  [[nodiscard]] bool has_launcher() const;
};

/// A run, and the lock that shows others that its launcher lives.
struct NewRun {
  Run run;
  FileLock launcher;
};

/// Makes `run.folder` appear, whole or not at all.
NewRun create_run(const Run& run, const Value& job, const Value& plan);

}  // namespace sortie
