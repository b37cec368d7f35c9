#pragma once

#include <map>

#include "aws/s3.hpp"
#include "engines/engine.hpp"
#include "engines/kubernetes/claim.hpp"

namespace sortie::kubernetes {

aws::SessionOptions session_options(const Value& engine);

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
  /// Null when the claim has gone, and what lay on it.
  const Claim* claim_of(const Value& plan);
  /// Each returns whether anything is left.
  bool remove_from_claim(const Value& plan, const Strings& parts);
  bool remove_from_s3(const Value& engine, const Strings& parts);

  Progress& progress_;
  std::map<std::pair<Kubectl, std::string>, std::map<std::string, Claim>> claims_;
};

}  // namespace sortie::kubernetes
