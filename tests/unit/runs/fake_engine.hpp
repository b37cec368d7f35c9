#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "runs/group_jobs.hpp"
#include "support/own_home.hpp"

namespace sortie::runs {

/// What happens to one sending of a job.
struct Reply {
  std::optional<Error> error;
  bool is_refusal = false;  ///< the error is returned; else it is thrown, as when the reply is lost
  bool arrives = true;
};

Error failure(Cause cause);
inline Reply refusal(Cause cause) { return {failure(cause), true, false}; }
inline Reply lost_request() { return {failure(Cause::transient), false, false}; }
inline Reply lost_reply() { return {failure(Cause::transient), false, true}; }

/// What the fake engine holds. Jobs go by their names.
struct Cluster {
  struct Job {
    Status status{.state = State::queued};
    std::deque<std::pair<Time, std::string>> log;  ///< each line, and when it can first be read
    std::optional<StopMode> stopped;
    std::optional<std::string> results;
    std::optional<CheckpointPlace> checkpoints;
  };

  std::mutex mutex;
  std::deque<Reply> replies;  ///< for the next sendings; after them every job is accepted
  std::map<std::string, Job> jobs;
  Strings sendings;
  Strings starts;
  Strings released;
  std::optional<Error> release_error;
  std::optional<Error> status_error;
  bool keeps_results = true;
  int status_calls = 0;
};

/// A test in which the only engine is `fake`, which serves `cluster`.
class WithFakeEngine : public OwnHome {
 protected:
  WithFakeEngine();

  /// Submits one job that belongs to no group.
  sortie::Run submit_job(const std::string& name, const Value& keys = {});
  /// Records a group as `sortie run` would. Its jobs are the names of their alternatives.
  sortie::Run record_group(const std::vector<Strings>& jobs, Group group = {}, const Group::Alternative& each = {});
  /// One step of a new scheduler, as after `sortie resume`. Returns whether more will need doing.
  bool advance(const sortie::Run& group);
  void set_state(const std::string& name, State state) { cluster.jobs.at(name).status.state = state; }

  Cluster cluster;
  Progress progress;
  Engines engines{progress};
};

}  // namespace sortie::runs
