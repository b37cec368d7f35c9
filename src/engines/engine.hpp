#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/progress.hpp"
#include "engines/diagnosis.hpp"
#include "job/job.hpp"
#include "job/node/node_spec.hpp"
#include "job/rules/facts.hpp"
#include "job/shape.hpp"
#include "runs/record/group.hpp"
#include "runs/record/run.hpp"

namespace sortie {

/// How far `discover` may go.
enum class Reach {
  offline,  ///< this machine's files alone: no network, and no slow tool
  submit,   ///< also asks the engine what a submission needs to know, such as the account
};

struct Plan {
  std::string name;  ///< the engine's name for the job
  node::NodeSpec node;
  /// What the engine is sent, under the plan's public fields: `request`, `script` or `objects`.
  Value sent;
  /// Further public fields of the plan, which are not sent, such as `runner`.
  Value fields;
  /// A few lines for people, such as {"runner", "toolkit, because ..."}.
  Named<std::string> summary;
  /// Empty when checkpoints are lost with the nodes.
  std::optional<CheckpointPlace> checkpoints;
  Demand demand;
  /// Set where the engine's secret store bounds a value. Such a store holds no empty one.
  std::optional<std::int64_t> most_secret_bytes;
  /// All else that the back end needs later, from `submit` to `release`. It is stored as `Run::plan()["engine"]`.
  Value engine;
};

/// The most that the engine lets a job hold, from which its cost follows.
struct Billing {
  Named<int> nodes;    ///< by instance type
  Seconds overtime{};  ///< of one attempt, beyond `max_run`
  int attempts = 1;    ///< that each have the whole of `max_run`
  /// Set where the engine needs a time limit: the one that a job without `max_run` gets.
  std::optional<Seconds> default_max_run;
  bool has_sagemaker_prices = false;
};

/// What becomes of an `image` that the job builds.
struct ImageUse {
  bool is_wanted = true;
  bool stays_here = false;            ///< its containers run on this machine, so nothing is pushed
  std::optional<std::string> engine;  ///< docker or podman, where the job chooses
};

/// What a back end needs to reach a job that the engine has. It is stored as JSON.
using Handle = Value;

struct SubmittedRun {
  Run run;
  Handle handle;
};

/// Says that a log's bytes before `end` had been written by `time`.
struct LogStamp {
  std::size_t end = 0;
  Time time;
};

/// A piece of one node's log: any bytes, which need not end a line.
struct LogChunk {
  int rank = 0;
  std::string host;
  std::string bytes;
  std::optional<std::size_t> job;  ///< in a sweep, the index of the job
  /// In order. The newest bytes may have none yet, and a log that was kept without a clock has none at all.
  std::vector<LogStamp> stamps;
  bool is_error_stream = false;  ///< where a node's standard error is kept apart
};

struct LogPage {
  std::vector<LogChunk> chunks;  ///< a few MiB at most
  Value cursor;                  ///< where the next page starts
  bool more = false;             ///< whether there may be more to read at once
};

enum class StopMode {
  graceful,  ///< SIGTERM, then `stop_grace`
  kill,      ///< at once, where the engine can
};

/// A job that Sortie did not start.
struct ForeignJob {
  Handle handle;
  Value engine;  ///< as `Plan::engine`
  int node_count = 1;
};

/// What can be asked of runs once they are submitted.
class Tracker {
 public:
  Tracker() = default;
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  virtual ~Tracker() = default;

  /// One status for each run, in order, so that many runs can cost one call. An end, once given, is recorded for good.
  virtual std::vector<Status> status(std::span<const SubmittedRun> runs) = 0;
  /// The logs after `cursor`, which is null at first; of one node when `rank` is given.
  virtual LogPage logs(const SubmittedRun& job, const Value& cursor, std::optional<int> rank) = 0;
  /// Saves what is new in the logs, where the engine would lose it. Called at each look by whoever follows the job.
  virtual void save_logs(const SubmittedRun& /*job*/) {}
  /// Asks, and does not wait. Stopping a run that has ended succeeds.
  virtual void stop(const SubmittedRun& job, StopMode mode) = 0;

  /// The longest pause between two looks at a job that is being followed.
  [[nodiscard]] virtual Milliseconds poll_interval() const = 0;
  /// Whether Ctrl-C on `run` stops the job, as it would a program of one's own. Otherwise it only detaches.
  [[nodiscard]] virtual bool stops_on_interrupt() const { return false; }
  /// How long after a job's end its last lines may still arrive.
  [[nodiscard]] virtual Milliseconds log_delay() const { return {}; }
};

/// One engine that runs jobs. Polling, recording and printing belong to `launch`.
///
/// `adapt` to `plan` also see jobs that have mistakes, so that one pass finds them all: they report and go on.
class Engine : public Tracker {
 public:
  [[nodiscard]] virtual Abilities abilities() const { return {}; }
  /// For `sortie doctor`: the state of the engine's tools on this machine, if it has any. It reaches no cluster.
  [[nodiscard]] virtual std::optional<Diagnosis> diagnose() const { return std::nullopt; }

  /// Completes the resolved document before it is decoded. It may hand the job to another back end by setting
  /// `backend`.
  virtual void adapt(Value& /*document*/, Findings& /*findings*/) const {}
  /// Fills what the adapted document leaves out from outside the job, as from a defaults file. `stored_for` is the back
  /// end that a stored job was made for, and empty for a new job: one that has had these defaults is complete.
  virtual void add_defaults(Value& /*document*/, std::string_view /*stored_for*/, Findings& /*findings*/) const {}
  /// The job's name when it has no `job_name`. `facts` has only the time and the run's id.
  [[nodiscard]] virtual std::string generate_name(const Job& job, const Facts& facts) const;
  [[nodiscard]] virtual Billing billing(const Job& job) const;
  [[nodiscard]] virtual ImageUse image_use(const Job& /*job*/) const { return {}; }
  /// Adds to `facts` all that planning needs, and changes nothing outside. For a run it is called again with
  /// `Reach::submit`, once the job is known to have no mistakes. `${paths.*}` are not yet filled in.
  virtual void discover(const Job& job, Reach reach, Facts& facts, Findings& findings) = 0;
  /// Pure.
  [[nodiscard]] virtual node::Folders folders(const Job& job, const Facts& facts) const = 0;
  /// Pure: the same job and facts give the same bytes.
  [[nodiscard]] virtual Plan plan(const Job& job, const Facts& facts, Findings& findings) const = 0;
  /// `check --online`: asks the engine whether it would take the plan, and changes nothing. What cannot be asked is a
  /// note.
  virtual void verify(const Job& job, const Facts& facts, const Plan& plan, Findings& findings) = 0;

  /// Puts code, inputs and the runner where the nodes will find them. It starts nothing.
  virtual void stage(const Run& run, const Job& job, const Facts& facts, const Plan& plan) = 0;
  /// Sends the run's stored plan as it stands. A returned Error is a refusal: the job certainly does not exist. After a
  /// thrown one it may, and `launch` asks `find` before it sends again; even so, two sendings must never start it
  /// twice.
  virtual std::expected<Handle, Error> submit(const Run& run, const Named<std::string>& secrets) = 0;
  /// Empty only when the engine says that it has no job of this run. No answer is an Error.
  virtual std::optional<Handle> find(const Run& run) = 0;
  /// Finds a job by the engine's own name for it. `job` has the keys of the chosen target, such as its region.
  virtual std::optional<ForeignJob> adopt(const Job& /*job*/, const std::string& /*name*/) { return std::nullopt; }

  /// Puts the results in `into`/model and `into`/output, which are empty.
  virtual void fetch(const SubmittedRun& job, const fs::path& into) = 0;
  /// Removes what an ended or unsent run has left with the engine, before its folder goes.
  virtual void release(const Run& /*run*/, bool /*checkpoints_too*/) {}

  /// Where an ended run's model or output lies, in words for the user, if it has any and cleaning would remove it.
  virtual std::optional<std::string> results_at_stake(const Run& /*run*/) { return std::nullopt; }

  /// `Plan::checkpoints` of a stored run.
  [[nodiscard]] virtual std::optional<CheckpointPlace> checkpoints_of(const Run& /*run*/) const { return std::nullopt; }
};

/// What `NAME::engine_info()` gives, in each `backend/NAME/NAME.hpp`.
struct EngineInfo {
  std::string_view name;
  /// Its own keys, which join the job's. It reads them from `Job::document`.
  std::vector<job::KeyGroup> (*keys)();
  /// Cheap: it reaches nothing until it is asked to.
  std::unique_ptr<Engine> (*make)(Progress& progress);
};

}  // namespace sortie
