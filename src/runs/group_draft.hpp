#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "prepare/draft.hpp"

namespace sortie::launch {

/// The jobs that one request stands for. They are made one at a time, because a sweep may be large.
struct Outline {
  struct Member {
    Value varied;
    std::vector<Request> choices;  ///< the job, then its fallbacks
  };

  bool is_sweep = false;
  std::size_t size = 1;
  std::function<Member(std::size_t index)> member;
  std::optional<int> max_parallel;
  Strings after;  ///< run ids
  bool has_max_pending = false;
  Findings findings;

  /// One job that starts at once, and has nothing to fall back on.
  [[nodiscard]] bool is_plain() const {
    return findings.empty() && !is_sweep && after.empty() && !has_max_pending && member(0).choices.size() == 1;
  }
};

Outline outline_of(const Request& request);

/// A campaign on its way to being recorded.
class CampaignDraft {
 public:
  using Visitor = std::function<void(std::size_t index, std::size_t choice, Draft& draft)>;

  /// Checks every job, offline, and shows each to `visit`.
  CampaignDraft(Outline outline, Backends& backends, const Visitor& visit);

  [[nodiscard]] const Outline& outline() const { return outline_; }
  /// Those of all the jobs, each once.
  [[nodiscard]] const Findings& findings() const { return findings_; }

  /// Builds images, fetches repositories, keeps the code and makes the campaign's folder. No job is sent yet.
  NewRun record();
  /// The secrets that `record` read.
  [[nodiscard]] const Named<std::string>& secrets() const { return secrets_; }

 private:
  Draft draft_of(Request request, std::size_t choices, std::size_t place);

  Outline outline_;
  Backends& backends_;
  Findings findings_;
  std::vector<Identity> identities_;  ///< of every choice of every job, in order
  Named<std::string> secrets_;
};

}  // namespace sortie::launch
