#include "api/group_plans.hpp"

#include "api/finding_value.hpp"

namespace sortie::api {

void GroupPlans::add(std::size_t index, std::size_t choice, const prepare::Draft& draft) {
  add_cost(draft);
  Value plan = draft.to_value();
  plan.set("findings", findings_value(draft.findings()));
  if (choice > 0) {
    plans_.mutable_items().back().slot("fallbacks").push(std::move(plan));
    return;
  }
  if (job_set_.is_sweep) plan.set("varied", varied(index, draft));
  plans_.push(std::move(plan));
}

void GroupPlans::add_cost(const prepare::Draft& draft) {
  const auto worst = draft.cost() ? draft.cost()->worst : std::nullopt;
  worst_cost_ = worst_cost_ && worst ? std::optional(*worst_cost_ + *worst) : std::nullopt;
}

Value GroupPlans::varied(std::size_t index, const prepare::Draft& draft) const {
  Value values = job_set_.member(index).varied;
  draft.expansion().conceal(values);
  return values;
}

Value GroupPlans::to_value() && {
  Value whole = job_set_.is_sweep ? Value::map({{"schema", 1}, {"plans", std::move(plans_)}}) : plans_.item(0);
  if (worst_cost_) whole.slot("estimate").set("max_cost", *worst_cost_);
  return whole;
}

}  // namespace sortie::api
