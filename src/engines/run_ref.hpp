#pragma once

#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "engines/status.hpp"

namespace sortie {

/// What an engine needs to reach a job that it has, such as Slurm's job id. It is stored as JSON.
using Handle = Value;

/// All that an engine knows of a run.
struct RunRef {
  fs::path folder;
  std::string id;
  std::string name;  ///< the engine's name for the job
  Time created;
  bool is_copy = false;       ///< see `Run::is_copy`
  bool was_sent = false;      ///< the engine may have heard of it
  Handle handle;              ///< null until the engine is known to have it
  std::optional<Status> end;  ///< once that has been recorded

  /// The plan as `plan --json` shows it, with `Plan::engine` under `engine`. Each call reads the file.
  [[nodiscard]] Value plan() const;
};

/// Only the folder of a group of runs has this file.
inline constexpr std::string_view group_file = "campaign.jsonl";

/// Where a run's folder keeps the job's own code.
fs::path source_archive(const fs::path& folder, const std::string& digest);

/// The file in a run's folder that names the machine of its launcher.
inline constexpr std::string_view host_file = "launcher.host";

/// Some file systems show a lock only on the machine that holds it, so a free lock says nothing of a process
/// elsewhere. This gives the `unknown` state of `what`, if `record` says that it runs on another `host` than this one.
std::optional<Status> unseen_from_here(std::string_view what, std::string_view host, const fs::path& record);
/// The same for the launcher of the run in `folder`.
std::optional<Status> unseen_launcher(const fs::path& folder);

/// The JSON map in a file of a run's folder. Throws `damage_to(file)` when there is none.
Value read_record(const fs::path& file);

/// The Error `run.damaged`, about a file in a run's folder; `run.removed` when the whole folder has gone.
Error damage_to(const fs::path& file);

}  // namespace sortie
