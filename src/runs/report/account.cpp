#include "runs/report/account.hpp"

#include <algorithm>
#include <cmath>

#include "runs/record/group.hpp"

namespace sortie::report {

const metrics::Curve* JobAccount::curve(std::string_view metric) const {
  const auto found = std::ranges::find(curves, metric, [](const auto& each) { return std::string_view(each.first); });
  return found == curves.end() || found->second.count == 0 ? nullptr : &found->second;
}

std::vector<Ranked> ranking(const Account& account) {
  std::vector<Ranked> ranked;
  if (!account.objective || !account.is_sweep) return ranked;
  const metrics::Objective& objective = *account.objective;
  for (const JobAccount& job : account.jobs) {
    const auto* curve = job.curve(objective.metric);
    if (curve == nullptr || job.status.state == State::failed) continue;
    const auto score = !objective.by_best ? curve->last() : objective.maximizes ? curve->highest : curve->lowest;
    if (score && std::isfinite(*score)) ranked.push_back({&job, *score});
  }
  std::ranges::stable_sort(ranked, {}, [&](const Ranked& each) {
    return std::pair(was_stopped_early(each.job->status), objective.maximizes ? -each.score : each.score);
  });
  return ranked;
}

}  // namespace sortie::report
