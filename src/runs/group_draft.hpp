#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "prepare/draft.hpp"
#include "runs/record/group.hpp"

namespace sortie::runs {

/// The jobs that one request stands for. They are made one at a time, because a sweep may be large.
struct JobSet {
  struct GroupJob {
    Value varied;
    std::vector<prepare::Request> choices;  ///< the job, then its fallbacks
  };

  bool is_sweep = false;
  std::size_t size = 1;
  std::function<GroupJob(std::size_t index)> member;
  std::optional<int> max_parallel;
  Strings after;  ///< run ids
  bool has_max_pending = false;
  Findings findings;

  /// One job that starts at once, and has nothing to fall back on.
  [[nodiscard]] bool is_plain() const {
    return findings.empty() && !is_sweep && after.empty() && !has_max_pending && member(0).choices.size() == 1;
  }
};

JobSet job_set_of(const prepare::Request& request);

/// A group on its way to being recorded.
class GroupDraft {
 public:
  using Visitor = std::function<void(std::size_t index, std::size_t choice, prepare::Draft& draft)>;

  /// Checks every job, offline, and shows each to `visit`.
  GroupDraft(JobSet job_set, Engines& engines, const Visitor& visit);

  [[nodiscard]] const JobSet& job_set() const { return job_set_; }
  /// Those of all the jobs, each once.
  [[nodiscard]] const Findings& findings() const { return findings_; }

  /// Builds images, fetches repositories, keeps the code and makes the group's folder. No job is sent yet.
  NewRun record();
  /// The secrets that `record` read.
  [[nodiscard]] const Named<std::string>& secrets() const { return secrets_; }

 private:
  prepare::Draft draft_of(prepare::Request request, std::size_t choices, std::size_t place);

  JobSet job_set_;
  Engines& engines_;
  Findings findings_;
  std::vector<prepare::Identity> identities_;  ///< of every choice of every job, in order
  Named<std::string> secrets_;
};

}  // namespace sortie::runs
