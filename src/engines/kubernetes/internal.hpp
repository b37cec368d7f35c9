#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "aws/s3.hpp"
#include "core/base/time.hpp"
#include "core/config/value.hpp"
#include "engines/engine.hpp"
#include "engines/kubernetes/claim.hpp"
#include "engines/kubernetes/layout.hpp"
#include "engines/status.hpp"
#include "job/node/node_spec.hpp"

/// What the files of this engine share, and nothing else uses.
namespace sortie::kubernetes {

// patch.cpp

/// Maps merge key by key and null removes a key. Lists whose items all have a `name` merge by it, so that a patch can
/// reach one container. Anything else is replaced.
void apply_patch(Value& target, const Value& patch);

/// The map without its entries that are null, or an empty list or map.
Value without_blanks(Value map);

// volumes.cpp

/// Collects a pod's volumes while its containers' mounts are made. A source that is mounted twice is declared once,
/// since the kubelet hangs on a claim that is declared twice.
class Volumes {
 public:
  explicit Volumes(const Layout& layout) : layout_(layout) {}

  /// All that the training container mounts.
  Value mounts_of_node();
  /// The given volumes and `kubernetes.files`.
  Value mounts_of(const std::vector<Volume>& volumes);
  /// The whole storage claim, at `folder`.
  Value mount_of_storage(const std::string& folder);
  [[nodiscard]] const Value& declared() const { return declared_; }

 private:
  Value mount(const Volume& volume);
  Value mount(const Value& source, const std::string& stem, const Volume& volume);
  void add_runner_mounts(Value& mounts);
  void add_folders(Value& mounts);

  const Layout& layout_;
  Value declared_ = Value::list();
};

/// The key of the ConfigMap that holds that entry of `kubernetes.files`.
std::string key_of_file(std::size_t index);

// pod.cpp

inline constexpr std::string_view gpu_resource = "nvidia.com/gpu";
inline constexpr std::string_view efa_resource = "vpc.amazonaws.com/efa";

/// What each node asks for: the instance type's devices, and `kubernetes.resources` over them.
Value requests_of(const Layout& layout);

/// How long a pod may stay after its deletion.
Seconds termination_grace(const Layout& layout);

/// The job's labels and the run's.
Value labels_of(const Layout& layout);

/// The template of a node's pod. `requests` are its training container's.
Value node_pod(const Layout& layout, const node::NodeSpec& node, const Value& requests);

/// The template of the pod that hands a RayJob to its cluster, and prints the driver's log.
Value submitter_pod(const Layout& layout);

/// What starts the runner in a pod.
Strings runner_command(const node::NodeSpec& node);

// workload.cpp

/// The Job, PyTorchJob, HyperPodPyTorchJob or RayJob, with the user's patch.
Value workload(const Layout& layout, const node::NodeSpec& node);

/// `apiVersion`, `kind` and `metadata` of one of the run's objects.
Value new_object(const Layout& layout, std::string_view api_version, std::string_view kind, const std::string& name);

Billing billing_of(const Job& job);

/// Processes on each node, as far as the plan can tell.
int processes_on_a_node(const Layout& layout);

// rules.cpp

/// `objects` are the plan's.
void check_rules(const Layout& layout, const Value& objects, Findings& findings);

// planner.cpp

/// Its `objects` are in the order of their creation: the job comes last.
Plan plan(const Job& job, const Facts& facts, Findings& findings);

// checkpoints.cpp

/// In `kubernetes.storage`, or on one of `kubernetes.volumes`. Empty when they go with the pods.
std::optional<CheckpointPlace> checkpoints_of(const Layout& layout);

std::optional<CheckpointPlace> recorded_checkpoints(const Value& plan);

/// For `rerun --continue`: copies the earlier run's checkpoints to the new job's place.
void take_over_checkpoints(const Facts& facts, const Plan& plan, Progress& progress);

// pods.cpp

/// A job and its pods as the cluster showed them at one moment.
struct Snapshot {
  Value job;                ///< null when it is gone
  std::vector<Value> pods;  ///< the oldest first
  Time time = now();        ///< when the snapshot was requested
};

/// The condition of that type, if it is true. Else null.
const Value& condition(const Value& object, std::string_view type);

/// Empty for Ray's head and workers: a RayJob's one log is its submitter's.
std::optional<int> rank_of(const Value& pod, const Value& job);

/// The statuses of its init containers, and last that of its training container. Sidecars are left out.
std::vector<Value> containers_of(const Value& pod);

/// Whether the pod has ended, and so holds nothing on a machine.
bool is_finished(const Value& pod);
/// Whether the pod is evicted or deleted, so that its exit code says nothing about the job.
bool is_evicted(const Value& pod);
/// Whether a Job made this pod to replace an evicted one, which may have left no other trace.
bool is_replacement(const Value& pod, const Value& job);

// status.cpp

/// The status of a job that still exists in the cluster. It makes no call.
Status status_of(const Snapshot& seen, const SavedPlan& saved, Time now);

/// Whether any of the job's pods still holds a machine, or waits for one.
bool has_live_pods(const Snapshot& seen);

// logs.cpp

struct Copied {
  std::size_t bytes = 0;
  bool is_whole = true;  ///< whether every container that was seen has ended, and has been read to its end
};

/// Adds the pods' new lines to the run's own copy of each node's log, which outlasts the pods, and marks where lines
/// may be missing. Several Sorties may do so at once. `rank` limits it to one node.
Copied copy_logs(const RunRef& run, const Snapshot& seen, std::optional<int> rank = std::nullopt);

/// Reads those copies.
LogPage read_logs(const RunRef& run, const Value& cursor, std::optional<int> rank);

// control.cpp

/// Reads each run's job and pods, batched by namespace.
std::vector<Snapshot> look_at(std::span<const RunRef> runs);

/// The run's status. Where the run has ended and was stopped, or still holds machines, this also copies its logs and
/// deletes its objects. With `explain`, it reads the cluster's events for a job that waits for no visible reason.
Status settle(const RunRef& run, const Snapshot& seen, bool explain);

/// How the run ended, once its objects have been deleted.
std::optional<Status> kept_end(const RunRef& run);

void stop(const RunRef& run, StopMode mode);

/// Deletes every object with the run's label, and waits until they are gone.
void delete_objects(const SavedPlan& saved);

// submission.cpp

/// Fails when the cluster does not answer, lacks the kind, or has a job of the plan's name.
void require_free_name(const Plan& plan);

/// Creates the job last, so that a job that exists has all it needs, then makes it the owner of the other objects.
std::expected<Handle, Error> submit(const RunRef& run, const Named<std::string>& secrets);
std::optional<FoundJob> look_up(const UnconfirmedRun& sought);
std::optional<FoundJob> look_up(const ForeignName& sought);

/// A dry run on the server, and a check that the claims, accounts and Secrets of the pods exist.
void verify(const Job& job, const Plan& plan, Findings& findings);

// storage.cpp

aws::SessionOptions session_options(const SavedPlan& saved);

/// Puts local inputs, and code that is too large for a ConfigMap, into `kubernetes.storage`.
void upload(const Job& job, const Facts& facts, const Plan& plan, Progress& progress);

void fetch_results(const RunRef& run, const fs::path& into, Progress& progress);

/// Removes what runs have put in `kubernetes.storage`. One pod serves all the runs of one user on a claim.
class Remover {
 public:
  explicit Remover(Progress& progress) : progress_(progress) {}

  /// Only below the run's own folder: code, inputs and shared checkpoints may be other runs' too.
  void remove_results(const Value& plan, bool checkpoints_too);
  /// Where the model or output lies that `remove_results` would remove, if there is any.
  std::optional<std::string> results_at_stake(const Value& plan);

 private:
  /// Null when the claim has been deleted, with its files.
  const Claim* claim_of(const Value& plan);
  /// Each returns whether anything is left.
  bool remove_from_claim(const Value& plan, const Strings& parts);
  bool remove_from_s3(const SavedPlan& saved, const Strings& parts);

  Progress& progress_;
  std::map<std::pair<Kubectl, std::string>, std::map<std::string, Claim>> claims_;
};

}  // namespace sortie::kubernetes
