#pragma once

#include <memory>
#include <vector>

#include "core/search/halving.hpp"
#include "runs/group_jobs.hpp"

namespace sortie::runs {

/// Steers a sweep by its jobs' readings of the objective: chooses a search's next values, and stops jobs early. All
/// that it knows is in the logs, so a new one goes on where a dead one stopped.
class Steering {
 public:
  Steering(const Run& run, Group& group, Engines& engines);
  ~Steering();

  /// Reads what is new in the logs, and stops the jobs that trail.
  void look(const std::vector<GroupJobState>& members);
  /// Whether a search has jobs that are yet to run, and none that has ended with a result.
  [[nodiscard]] bool awaits_a_result(const std::vector<GroupJobState>& members) const;
  /// Why a search should send no more jobs, if none of its first has given a result.
  [[nodiscard]] std::optional<std::string> why_hopeless(const std::vector<GroupJobState>& members) const;
  /// Chooses and records the values of a trial that is about to be sent.
  void choose(std::size_t index, const std::vector<GroupJobState>& members);

 private:
  class Reader;
  struct Watched {
    std::string id;  ///< of the run whose log is read
    std::string metric;
    std::unique_ptr<Reader> reader;  ///< empty once the whole log has been read
    bool is_being_stopped = false;
  };

  void read(std::size_t index, const GroupJobState& member);
  void stop_early(std::size_t index, const Run& job);
  [[nodiscard]] bool has_result(std::size_t index, const GroupJobState& member) const;
  /// False when the job would have errors with the values at that point.
  bool set_values(Group::GroupJob& trial, const search::Point& point);

  const Run& run_;
  Group& group_;
  Engines& engines_;
  std::vector<Watched> watched_;
  std::vector<search::Course> courses_;
};

}  // namespace sortie::runs
