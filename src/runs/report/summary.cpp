#include <fmt/format.h>

#include <algorithm>

#include "runs/record/group.hpp"
#include "runs/report/effects.hpp"
#include "runs/report/sections.hpp"

namespace sortie::report {
namespace {

void write_heading(Html& html, const Account& account) {
  Strings engines;
  for (const JobAccount& job : account.jobs) {
    if (!std::ranges::contains(engines, job.backend)) engines.push_back(job.backend);
  }
  const auto header = html.open("header");
  html.leaf("h1", {}, account.name);
  write_state(html, account.status);
  html.leaf("p", {},
            fmt::format("{} {} on {} · {}{}",
                        account.search     ? "Search"
                        : account.is_sweep ? "Sweep"
                                           : "Run",
                        account.id, join(engines, " and "), date_text(account.created),
                        account.search ? fmt::format(" · seed {}", account.search->seed) : ""));
}

void write_tile(Html& html, std::string_view title, std::string_view figure, std::string_view remark,
                std::string_view id = {}) {
  const auto tile = html.open("div", {{"class", "tile"}, {"id", id}});
  html.leaf("h3", {}, title);
  html.leaf("strong", {}, figure);
  html.leaf("p", {}, remark);
}

/// A line may break between two pairs, but not within one.
void write_pairs(Html& html, const Strings& pairs) {
  const auto figure = html.open("strong");
  for (const auto& pair : pairs) {
    if (&pair != &pairs.front()) html.text(" ");
    html.leaf("span", {}, pair);
  }
}

void write_best_job(Html& html, const Sheet& sheet) {
  constexpr std::size_t most_ties_named = 3;
  const auto& [best, score] = sheet.ranked.front();
  const auto tile = html.open("div", {{"class", "tile"}, {"id", "best"}});
  html.leaf("h3", {}, has_ended(sheet.account.status.state) ? "Best job" : "Best job so far");
  write_pairs(html, best->varied.size() == 0 ? Strings{best->name} : pairs_of(best->varied));
  const bool is_beaten = std::ranges::any_of(sheet.ranked, [&](const Ranked& other) {
    return sheet.objective.maximizes ? other.score > score : other.score < score;
  });
  html.leaf("p", {},
            fmt::format("job {} has the {}, {}{}", best->index, sheet.aim(), exact_text(score),
                        is_beaten ? ", of those not stopped early" : ""));
  const auto ties = sheet.winners().subspan(1);
  for (const Ranked& tie : ties.first(std::min(ties.size(), most_ties_named))) {
    const auto line = html.open("p", {{"class", "tie"}});
    html.text(fmt::format("tied with job {}: ", tie.job->index));
    write_pairs(html, pairs_of(tie.job->varied));
  }
  if (ties.size() > most_ties_named)
    html.leaf("p", {{"class", "tie"}}, fmt::format("and {} more, marked in the table", ties.size() - most_ties_named));
}

void write_best_mean(Html& html, const Sheet& sheet) {
  const auto pools = pools_over_seeds(sheet);
  if (pools.size() < 2) return;
  const Pool& best = pools.front();
  const auto ties = std::ranges::count_if(pools, [&](const Pool& pool) {
    return &pool != &best && pool.mean() == best.mean() && pool.scores.size() == best.scores.size();
  });
  const auto tile = html.open("div", {{"class", "tile"}, {"id", "best-mean"}});
  html.leaf("h3", {}, "Best on average");
  write_pairs(html, pairs_of(best.shared));
  html.leaf(
      "p", {},
      fmt::format("{} over {}{}", metrics::short_number(best.mean().value_or(0)), counted(best.scores.size(), "seed"),
                  ties == 0 ? "" : fmt::format(", tied with {} more", ties)));
}

/// The longest job that succeeded shows how far the others would have gone.
void write_saving(Html& html, const Sheet& sheet) {
  std::size_t whole = 0;
  for (const auto& [job, score] : sheet.ranked) {
    if (job->status.state == State::succeeded) whole = std::max(whole, job->curve(sheet.objective.metric)->count);
  }
  std::size_t made = 0;
  std::size_t saved = 0;
  for (const JobAccount& job : sheet.account.jobs) {
    const auto* curve = job.curve(sheet.objective.metric);
    if (curve == nullptr) continue;
    made += curve->count;
    if (was_stopped_early(job.status)) saved += whole - std::min(whole, curve->count);
  }
  if (saved == 0) return;
  write_tile(html, "Early stops saved", fmt::format("{}%", 100 * saved / (made + saved)),
             fmt::format("{} of {} readings were made", made, made + saved), "saving");
}

void write_metric_tiles(Html& html, const Sheet& sheet) {
  constexpr std::size_t most_metric_tiles = 3;
  const JobAccount& job = sheet.account.jobs.front();
  Strings names = sheet.account.metrics;
  std::ranges::stable_partition(names, [&](const std::string& name) { return name == sheet.objective.metric; });
  names.resize(std::min(names.size(), most_metric_tiles));
  for (const auto& name : names) {
    const auto* curve = job.curve(name);
    if (curve == nullptr) continue;
    const bool by_best = name == sheet.objective.metric && sheet.objective.by_best;
    write_tile(html, name, metrics::short_number(*(by_best ? job.score(sheet.objective) : curve->last())),
               fmt::format("the {} of {}", by_best ? "best" : "last", counted(curve->count, "reading")));
  }
}

}  // namespace

void write_summary(Html& html, const Sheet& sheet) {
  const Account& account = sheet.account;
  write_heading(html, account);
  const auto tiles = html.open("section", {{"class", "tiles"}});
  if (!sheet.ranked.empty()) write_best_job(html, sheet);
  if (account.is_sweep) {
    write_best_mean(html, sheet);
    write_tile(html, "Jobs", std::to_string(account.jobs.size()), account.status.reason);
    write_saving(html, sheet);
  } else {
    write_metric_tiles(html, sheet);
  }
  const auto& started = account.status.started;
  write_tile(html, "Time", sheet.time_taken(account.status).transform(length_text).value_or("–"),
             started ? "after a wait of " + length_text(std::max(Milliseconds(), *started - account.created))
                     : "it has not started");
  write_tile(html, has_ended(account.status.state) ? "Cost" : "Cost so far",
             account.cost.transform(dollars).value_or("–"),
             account.worst_cost ? fmt::format("of {} at worst", dollars(*account.worst_cost))
             : account.cost     ? "for the nodes"
                                : "no price is known",
             "cost");
}

}  // namespace sortie::report
