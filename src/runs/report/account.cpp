#include "runs/report/account.hpp"

#include <algorithm>
#include <cmath>

namespace sortie::report {

const metrics::Curve* JobAccount::curve(std::string_view metric) const {
  const auto found = std::ranges::find(curves, metric, [](const auto& each) { return std::string_view(each.first); });
  return found == curves.end() || found->second.count == 0 ? nullptr : &found->second;
}

std::vector<Ranked> ranking(const Account& account) {
  std::vector<Ranked> ranked;
  if (!account.objective || !account.is_sweep) return ranked;
  for (const JobAccount& job : account.jobs) {
    const auto* curve = job.curve(account.objective->metric);
    const auto last = curve == nullptr ? std::nullopt : curve->last();
    if (job.status.state != State::failed && last && std::isfinite(*last)) ranked.push_back({&job, *last});
  }
  const double sign = account.objective->maximizes ? -1 : 1;
  std::ranges::stable_sort(ranked, {}, [&](const Ranked& each) { return sign * each.score; });
  return ranked;
}

}  // namespace sortie::report
