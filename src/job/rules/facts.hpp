#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/time.hpp"
#include "job/node/code.hpp"
#include "job/node/folders.hpp"

namespace sortie {

/// What only some engines can do. The common rules report a job that asks for more.
struct Abilities {
  bool kubernetes_secrets = false;
  bool aws_secrets = false;
  bool instance_groups = false;
  bool training_jobs = false;  ///< its jobs are SageMaker training jobs
  bool own_machines = true;    ///< its nodes are machines of `instance_type`, and not this one
};

/// Where a job's checkpoints outlast its nodes.
struct CheckpointPlace {
  /// Names the storage, such as `local`, `s3` or a cluster. Checkpoints are copied only within one.
  std::string store;
  /// A folder or a prefix there, in one spelling, so that two places can be compared.
  std::string path;

  auto operator<=>(const CheckpointPlace&) const = default;
};

/// A job's place among those of its sweep that may run at the same time, for sharing out this machine.
struct Turn {
  int slot = 0;  ///< no other running job of the sweep has it
  int jobs = 1;  ///< in the sweep
  std::optional<int> max_parallel;
};

/// All that was read from the world before a job is checked and planned, so that both can be pure.
struct Facts {
  Abilities abilities;
  Time now;
  std::string run_id;
  std::filesystem::path run_folder;  ///< not yet made
  std::string job_name;              ///< given or generated
  Turn turn;
  /// The AWS account, from `--account` or from asking. A plan shows a placeholder without it.
  std::optional<std::string> account;
  node::Code code;
  node::Folders folders;
  /// Local inputs that the engine will upload, by channel.
  Named<bundle::Manifest> uploads;
  /// With `rerun --continue`, the earlier run's checkpoints. Unless that is the job's own place too, `stage` copies
  /// them there and leaves the original as it is.
  std::optional<CheckpointPlace> earlier_checkpoints;
  /// With `rerun --continue`, the earlier run's `Outputs::output`. The job starts with the files that were kept there.
  std::optional<CheckpointPlace> earlier_output;
  /// A job of a sweep may have ended before its first checkpoint, and must not hold up the others for that.
  bool may_lack_earlier_checkpoints = false;
  /// Whatever else the engine's `gather` found, for its own `plan`.
  Value engine;
};

}  // namespace sortie
