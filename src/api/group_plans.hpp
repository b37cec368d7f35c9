#pragma once

#include <optional>

#include "runs/group_draft.hpp"

namespace sortie::api {

/// Gathers the plans of a group's jobs, in the order in which `GroupDraft` shows them.
class GroupPlans {
 public:
  explicit GroupPlans(runs::JobSet job_set) : job_set_(std::move(job_set)) {}

  void add(std::size_t index, std::size_t choice, const prepare::Draft& draft);
  /// In place of `add`, when only the total is wanted.
  void add_cost(const prepare::Draft& draft);

  /// What the sweep has set for this job, less its secrets.
  [[nodiscard]] Value varied(std::size_t index, const prepare::Draft& draft) const;
  /// Empty when any job has no price.
  [[nodiscard]] std::optional<double> worst_cost() const { return worst_cost_; }
  /// As `plan --json` prints them, less the findings of the whole.
  Value to_value() &&;

 private:
  runs::JobSet job_set_;
  Value plans_;
  std::optional<double> worst_cost_ = 0;
};

}  // namespace sortie::api
