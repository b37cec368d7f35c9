#include "runs/report/effects.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "core/config/json.hpp"
#include "runs/record/group.hpp"

namespace sortie::report {
namespace {

/// `seed`, `data_seed`, `SEED` or `random_state`, but not `seed_model`.
bool names_a_seed(const std::string& key) {
  const std::string name = replace_all(lower(key), "-", "_");
  return name.ends_with("seed") || name.ends_with("random_state");
}

}  // namespace

std::optional<double> Pool::mean() const {
  if (scores.empty()) return std::nullopt;
  double mean = 0;
  for (double count = 0; const double score : scores) mean += (score - mean) / ++count;
  return mean;
}

std::optional<double> Pool::median() const {
  if (scores.empty()) return std::nullopt;
  auto order = scores;
  std::ranges::sort(order);
  return std::midpoint(order[(order.size() - 1) / 2], order[order.size() / 2]);
}

std::optional<double> Pool::deviation() const {
  if (scores.size() < 2) return std::nullopt;
  const double centre = *mean();
  double distance = 0;
  for (const double score : scores) distance = std::hypot(distance, score - centre);
  return distance / std::sqrt(static_cast<double>(scores.size() - 1));
}

std::vector<Pool> pools_by(const Sheet& sheet, const Strings& keys) {
  std::vector<std::optional<double>> scores(sheet.account.jobs.size());
  for (const auto& [job, score] : sheet.ranked) {
    if (!was_stopped_early(job->status)) scores[job->index] = score;
  }
  std::vector<Pool> pools;
  std::map<std::string, std::size_t> places;
  for (const JobAccount& job : sheet.account.jobs) {
    Value shared = Value::map();
    for (const auto& key : keys) {
      if (job.varied.contains(key)) shared.set(key, job.varied[key]);
    }
    if (shared.size() < keys.size() && (sheet.account.search || shared.size() == 0)) continue;
    const auto [place, is_new] = places.try_emplace(config::to_json(shared), pools.size());
    if (is_new) pools.push_back({std::move(shared)});
    Pool& pool = pools[place->second];
    ++pool.job_count;
    if (scores[job.index]) pool.scores.push_back(*scores[job.index]);
  }
  return pools;
}

std::vector<Pool> pools_over_seeds(const Sheet& sheet) {
  Strings others = sheet.varied;
  if (std::erase_if(others, names_a_seed) == 0) return {};
  auto pools = pools_by(sheet, others);
  if (std::ranges::none_of(pools, [](const Pool& pool) { return pool.scores.size() > 1; })) return {};
  std::ranges::stable_sort(pools, {}, [&](const Pool& pool) {
    return std::tuple(pool.scores.empty(), pool.scores.size() < pool.job_count,
                      pool.mean().value_or(0) * (sheet.objective.maximizes ? -1 : 1));
  });
  return pools;
}

}  // namespace sortie::report
