#include "api/group_plans.hpp"

#include "api/finding_value.hpp"

namespace sortie::launch {

void CampaignPlans::add(std::size_t index, std::size_t choice, const Draft& draft) {
  add_cost(draft);
  Value plan = draft.to_value();
  plan.set("findings", findings_value(draft.findings()));
  if (choice > 0) {
    plans_.mutable_items().back().slot("fallbacks").push(std::move(plan));
    return;
  }
  if (outline_.is_sweep) plan.set("varied", varied(index, draft));
  plans_.push(std::move(plan));
}

void CampaignPlans::add_cost(const Draft& draft) {
  const auto worst = draft.cost() ? draft.cost()->worst : std::nullopt;
  worst_cost_ = worst_cost_ && worst ? std::optional(*worst_cost_ + *worst) : std::nullopt;
}

Value CampaignPlans::varied(std::size_t index, const Draft& draft) const {
  Value values = outline_.member(index).varied;
  draft.expansion().conceal(values);
  return values;
}

Value CampaignPlans::to_value() && {
  Value whole = outline_.is_sweep ? Value::map({{"schema", 1}, {"plans", std::move(plans_)}}) : plans_.item(0);
  if (worst_cost_) whole.slot("estimate").set("max_cost", *worst_cost_);
  return whole;
}

}  // namespace sortie::launch
