#pragma once

#include <optional>

#include "runs/group_draft.hpp"

namespace sortie::launch {

/// Gathers the plans of a campaign's jobs, in the order in which `CampaignDraft` shows them.
class CampaignPlans {
 public:
  explicit CampaignPlans(Outline outline) : outline_(std::move(outline)) {}

  void add(std::size_t index, std::size_t choice, const Draft& draft);
  /// In place of `add`, when only the total is wanted.
  void add_cost(const Draft& draft);

  /// What the sweep has set for this job, less its secrets.
  [[nodiscard]] Value varied(std::size_t index, const Draft& draft) const;
  /// Empty when any job has no price.
  [[nodiscard]] std::optional<double> worst_cost() const { return worst_cost_; }
  /// As `plan --json` prints them, less the findings of the whole.
  Value to_value() &&;

 private:
  Outline outline_;
  Value plans_;
  std::optional<double> worst_cost_ = 0;
};

}  // namespace sortie::launch
