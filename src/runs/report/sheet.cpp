#include "runs/report/sheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/config/python_text.hpp"
#include "runs/record/group.hpp"

namespace sortie::report {
namespace {

constexpr std::size_t colour_count = 8;  // as in page.css

/// When there are more jobs than colours, the best jobs get the colours.
Strings colours_for(const Account& account, const std::vector<Ranked>& ranked) {
  const bool by_rank = account.jobs.size() > colour_count && !ranked.empty();
  Strings colours(account.jobs.size(), colour_at(colour_count));
  for (std::size_t place = 0; place < (by_rank ? ranked.size() : colours.size()); ++place) {
    if (by_rank && place > 0 && was_stopped_early(ranked[place].job->status)) break;
    colours[by_rank ? ranked[place].job->index : place] = colour_at(place);
  }
  return colours;
}

}  // namespace

Sheet::Sheet(const Account& whole)
    : account(whole),
      ranked(ranking(whole)),
      objective(whole.objective.value_or(metrics::Objective())),
      colours_(colours_for(whole, ranked)) {
  for (const JobAccount& job : account.jobs) {
    for (const auto& key : job.varied.keys()) {
      if (!std::ranges::contains(varied, key)) varied.push_back(key);
    }
  }
  for (const auto& [job, score] : ranked) {
    const Ranked& first = ranked.front();
    if (score != first.score || was_stopped_early(job->status) != was_stopped_early(first.job->status)) break;
    ++winner_count_;
  }
}

bool Sheet::is_best(const JobAccount& job) const { return std::ranges::contains(winners(), &job, &Ranked::job); }

std::string Sheet::style_of(const JobAccount& job) const {
  return colours_[job.index] + (is_best(job) ? " best" : "") + (was_stopped_early(job.status) ? " early" : "");
}

std::string Sheet::aim() const {
  return fmt::format("{}{} {}", objective.maximizes ? "highest" : "lowest", objective.by_best ? "" : " last",
                     objective.metric);
}

std::string Sheet::score_name() const { return objective.by_best ? aim() : "last " + objective.metric; }

std::optional<Milliseconds> Sheet::time_taken(const Status& status) const {
  if (!status.started || (has_ended(status.state) && !status.ended)) return std::nullopt;
  return status.ended.value_or(account.written) - *status.started;
}

std::string colour_at(std::size_t place) { return place < colour_count ? fmt::format("colour-{}", place) : "plain"; }

std::string dollars(double amount) {
  return amount > 0 && amount < 0.005 ? "under $0.01" : fmt::format("${:.2f}", amount);
}

std::string length_text(Milliseconds length) { return human(std::chrono::round<Seconds>(length)); }

double in_seconds(Milliseconds length) { return std::chrono::duration<double>(length).count(); }

std::string date_text(Time time) { return format_utc(time, "%Y-%m-%d %H:%M UTC"); }

std::string exact_text(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::format("{}", *number) : "";
}

std::string json_number(double number) {
  return std::isfinite(number) ? exact_text(number) : fmt::format(R"("{}")", number);
}

std::string short_key(const std::string& key) {
  constexpr std::string_view usual = "hyperparameters.";
  return key.starts_with(usual) ? key.substr(usual.size()) : key;
}

Strings pairs_of(const Value& varied) {
  Strings pairs;
  for (const auto& entry : varied.entries())
    pairs.push_back(short_key(entry.key) + "=" + config::python_str(entry.value));
  return pairs;
}

std::string label_of(const JobAccount& job) {
  return job.varied.size() == 0 ? job.name : join(pairs_of(job.varied), "  ");
}

std::string state_text(const Status& status) {
  return was_stopped_early(status) ? "stopped early" : std::string(name_of(status.state));
}

void write_state(Html& html, const Status& status) {
  html.leaf("span", {{"class", fmt::format("state {}", name_of(status.state))}}, state_text(status));
}

}  // namespace sortie::report
