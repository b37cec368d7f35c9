#include "runs/report/account.hpp"

#include <algorithm>
#include <cmath>

#include "runs/record/group.hpp"

namespace sortie::report {

const metrics::Curve* JobAccount::curve(std::string_view metric) const {
  const auto found = std::ranges::find(curves, metric, [](const auto& each) { return std::string_view(each.first); });
  return found == curves.end() || found->second.count == 0 ? nullptr : &found->second;
}

std::optional<double> JobAccount::score(const metrics::Objective& objective) const {
  const auto* own = curve(objective.metric);
  if (own == nullptr) return std::nullopt;
  const auto best = objective.maximizes ? own->highest : own->lowest;
  return objective.by_best && best ? best : own->last();
}

bool is_in_trouble(const Status& status) {
  if (status.state == State::failed) return true;
  return !status.diagnosis.is_null() && status.state != State::succeeded && !was_stopped_early(status);
}

std::vector<Ranked> ranking(const Account& account) {
  std::vector<Ranked> ranked;
  if (!account.objective || !account.is_sweep) return ranked;
  const metrics::Objective& objective = *account.objective;
  for (const JobAccount& job : account.jobs) {
    const auto score = job.status.state == State::failed ? std::nullopt : job.score(objective);
    if (score && std::isfinite(*score)) ranked.push_back({&job, *score});
  }
  std::ranges::stable_sort(ranked, {}, [&](const Ranked& each) {
    return std::pair(!objective.by_best && was_stopped_early(each.job->status),
                     objective.maximizes ? -each.score : each.score);
  });
  return ranked;
}

}  // namespace sortie::report
