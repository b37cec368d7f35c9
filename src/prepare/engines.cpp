#include "prepare/engines.hpp"

#include <algorithm>

#include "job/node/git_keys.hpp"
#include "prepare/image/build_spec.hpp"
#include "job/keys.hpp"
#include "job/sweep.hpp"
#include "runs/group_tracker.hpp"
#include "prepare/cost.hpp"
#include "job/metrics/definitions.hpp"
#include "prepare/recipe/keys.hpp"

namespace sortie::launch {

Strings backend_names() {
  Strings names;
  for (const auto& kind : backend_kinds()) names.emplace_back(kind.name);
  return names;
}

std::vector<job::KeyGroup> key_groups() {
  auto groups = job::common_keys(backend_names());
  groups.append_range(image::keys());
  groups.front().fields.push_back(contract::git_config_key());
  groups.push_back(job::campaign_keys());
  groups.push_back(cost_keys());
  groups.push_back(metrics::keys());
  groups.push_back(recipe::keys());
  for (const auto& kind : backend_kinds()) groups.append_range(kind.keys());
  return groups;
}

const job::Shape& job_shape() {
  static const job::Shape shape = job::shape_of(key_groups());
  return shape;
}

Job first_look(Value document) {
  Findings reported_later;
  return job::decode(std::move(document), job_shape(), reported_later);
}

Tracker& Backends::tracker_of(const Run& run) {
  if (!run.is_campaign) return get(run.backend);
  if (!campaigns_) campaigns_ = make_campaign_tracker(*this);
  return *campaigns_;
}

Backend& Backends::get(const std::string& name) {
  if (const auto found = made_.find(name); found != made_.end()) return *found->second;
  const auto kind = std::ranges::find(backend_kinds(), name, &BackendKind::name);
  if (kind == backend_kinds().end()) {
    throw outside_error("run.unknown-backend", "this Sortie has no back end named " + name,
                        "use the Sortie that started the run");
  }
  return *(made_[name] = kind->make(progress_));
}

}  // namespace sortie::launch
