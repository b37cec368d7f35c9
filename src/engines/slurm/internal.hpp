#pragma once

#include "engines/engine.hpp"
#include "engines/job_arrays.hpp"
#include "engines/joint_logs.hpp"
#include "engines/slurm/login.hpp"
#include "engines/slurm/script.hpp"
#include "engines/slurm/site.hpp"
#include "job/rules/facts.hpp"

/// What the files of this engine share, and nothing else uses.
namespace sortie::slurm {

// planner.cpp

/// `Facts::engine`.
struct Survey {
  std::string working_folder;
  Seconds written_max_run{};        ///< by the time of planning, `max_cost` may have set or lowered `max_run`
  std::optional<std::string> home;  ///< on `slurm.host`
  Strings single_files;             ///< the inputs used in place that name a file
  Strings missing_inputs;

  void fields(this auto& self, const auto& field) {
    field("working_folder", self.working_folder);
    field("written_max_run", self.written_max_run);
    field("home", self.home);
    field("single_files", self.single_files);
    field("missing_inputs", self.missing_inputs);
  }
};

/// Folders in the cluster's store, which are named by their content and shared between runs.
struct StoredFolders {
  std::optional<std::string> code;
  Named<std::string> inputs;  ///< by channel

  [[nodiscard]] Strings all() const;
  void fields(this auto& self, const auto& field) {
    field("code", self.code);
    field("inputs", self.inputs);
  }
};

/// `Plan::engine`.
struct SavedPlan {
  Site site;
  Strings sbatch;  ///< its options
  bool split_stderr = false;
  Strings folders;  ///< to make
  std::string checkpoints;
  Named<std::string> links;  ///< to make, each with its target
  std::string store;         ///< the folder of what runs share
  StoredFolders stored;
  std::string working_folder;  ///< where `setup` runs
  std::string image_file;      ///< as in `Launch`

  static SavedPlan of(const Value& plan) { return from_stored<SavedPlan>(plan["engine"]); }
  void fields(this auto& self, const auto& field) {
    self.site.fields(field);
    field("sbatch", self.sbatch);
    field("split_stderr", self.split_stderr);
    field("folders", self.folders);
    field("checkpoints", self.checkpoints);
    field("links", self.links);
    field("store", self.store);
    field("stored", self.stored);
    field("working_folder", self.working_folder);
    field("image_file", self.image_file, unless_default);
  }
};

struct JobHandle {
  Site site;
  std::string id;
  int nodes = 0;
  bool split_stderr = false;
  std::optional<std::string> log;  ///< only for a job that Sortie did not start
  std::string cluster;             ///< the one that has the job
  std::string sent_from;           ///< the cluster of the login node that has its folder
  std::string user;                ///< the id of its owner

  void fields(this auto& self, const auto& field) {
    self.site.fields(field);
    field("id", self.id);
    field("nodes", self.nodes);
    field("split_stderr", self.split_stderr);
    field("log", self.log, unless_default);
    field("cluster", self.cluster, unless_default);
    field("sent_from", self.sent_from, unless_default);
    field("user", self.user, unless_default);
  }
};

/// Lists the inputs to upload, and looks at those that are used in place: on `slurm.host`, only with `Reach::submit`.
void gather(const Job& job, Reach reach, Logins& logins, Facts& facts, Findings& findings);

/// It sends `script`.
Plan plan(const Job& job, const Facts& facts, Findings& findings);

// rules.cpp

void check_rules(const Launch& launch, const Facts& facts, Findings& findings);

// transfer.cpp

/// Makes the run's folder on the cluster, uploads the code and the inputs that its store lacks, and copies the
/// checkpoints and the kept files that the job continues from.
void stage(const RunRef& run, const Facts& facts, const Plan& plan, Login& login, Progress& progress);

/// The same for the tasks of an array, in one call but for uploads and copies.
void stage_tasks(const JobArray& array, std::span<const TaskToStage> tasks, Login& login, Progress& progress);

void fetch_results(const Site& site, const fs::path& into, Login& login, Progress& progress);

/// Tries again when the script renames or removes a checkpoint while it is read.
void fetch_checkpoints(const Site& site, const fs::path& folder, const fs::path& into, Login& login,
                       Progress& progress);

// inspection.cpp

/// Reports the trouble that shows on the login node.
void inspect_login_node(const Job& job, const Plan& plan, Login& login, Findings& findings);

// holdings.cpp: what a recorded run holds on its cluster. Sortie's home may have been copied or moved since the paths
// were recorded.

/// Where to read a run's files: in the recorded folder, unless that has moved with Sortie's home.
Site site_to_read(const RunRef& run, Site recorded);

/// Throws `slurm.elsewhere` if the run's folder is on a disk of another cluster, which this machine does not see.
void require_in_sight(const RunRef& run, Logins& logins);

std::optional<CheckpointPlace> output_of(const RunRef& run);
std::optional<CheckpointPlace> checkpoints_of(const RunRef& run);

std::optional<std::string> results_at_stake(const RunRef& run, Logins& logins);

/// Undoes `stage`. What lies in the store goes with the last run that uses it.
void release(const RunRef& run, bool checkpoints_too, Logins& logins, Progress& progress);

// observation.cpp

/// One squeue for each cluster, and one sacct if that leaves a question open.
std::vector<Status> statuses_of(std::span<const RunRef> runs, Logins& logins);

// logs.cpp

/// As `JointLogs::logs_of`.
std::vector<LogPage> read_logs(std::span<const LogRequest> requests, Logins& logins);

}  // namespace sortie::slurm
