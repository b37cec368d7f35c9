#include "runs/report/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/random.hpp"
#include "core/config/json.hpp"
#include "core/config/python_text.hpp"
#include "core/config/yaml_writer.hpp"
#include "runs/report/html.hpp"
#include "runs/report/log_ends.hpp"

namespace sortie::report {
namespace {

constexpr std::size_t colour_count = 8;  // as in page.css

std::string dollars(double amount) {
  return amount > 0 && amount < 0.005 ? "under $0.01" : fmt::format("${:.2f}", amount);
}

std::string sort_key(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::format("{}", *number) : "";
}

std::string length_text(Milliseconds length) { return human(std::chrono::round<Seconds>(length)); }

double in_seconds(Milliseconds length) { return std::chrono::duration<double>(length).count(); }

std::string date_text(Time time) { return format_utc(time, "%Y-%m-%d %H:%M UTC"); }

/// `lr` for `hyperparameters.lr`.
std::string short_key(const std::string& key) {
  constexpr std::string_view usual = "hyperparameters.";
  return key.starts_with(usual) ? key.substr(usual.size()) : key;
}

std::string label_of(const JobAccount& job) {
  Strings pairs;
  for (const auto& entry : job.varied.entries())
    pairs.push_back(short_key(entry.key) + "=" + config::python_str(entry.value));
  return pairs.empty() ? job.name : join(pairs, "  ");
}

class Page {
 public:
  explicit Page(const Account& account)
      : account_(account),
        ranked_(ranking(account)),
        objective_(account.objective.value_or(metrics::Objective())),
        html_(account.mask) {
    for (const JobAccount& job : account.jobs) {
      for (const auto& key : job.varied.keys()) {
        if (!std::ranges::contains(varied_, key)) varied_.push_back(key);
      }
    }
    choose_colours();
  }

  std::string write() && {
    const std::string nonce = random_word(24);
    // The policy is a second guard: the browser loads nothing, and runs no script but ours.
    html_.trusted(fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; )"
                              R"(script-src 'nonce-{}'; base-uri 'none'; form-action 'none'">
<link rel="icon" href="data:,">
)",
                              nonce));
    html_.leaf("title", {}, account_.name + " · Sortie");
    html_.trusted(fmt::format("\n<style>\n{}</style>\n", page_style()));
    write_body();
    html_.trusted(fmt::format("\n<script nonce=\"{}\">\n{}</script>\n</html>\n", nonce, page_script()));
    return html_.take();
  }

 private:
  /// When there are more jobs than colours, the best jobs get the colours.
  void choose_colours() {
    std::vector<const JobAccount*> chosen;
    if (account_.jobs.size() > colour_count) {
      for (const auto& [job, score] : ranked_) chosen.push_back(job);
    }
    if (chosen.empty()) {
      for (const JobAccount& job : account_.jobs) chosen.push_back(&job);
    }
    colours_.resize(account_.jobs.size(), "plain");
    for (std::size_t place = 0; place < std::min(colour_count, chosen.size()); ++place)
      colours_[chosen[place]->index] = fmt::format("colour-{}", place);
  }

  [[nodiscard]] bool is_best(const JobAccount& job) const { return !ranked_.empty() && ranked_.front().job == &job; }

  [[nodiscard]] std::optional<Milliseconds> time_taken(const Status& status) const {
    if (!status.started || (has_ended(status.state) && !status.ended)) return std::nullopt;
    return status.ended.value_or(account_.written) - *status.started;
  }

  void write_body() {
    const auto main = html_.open("main");
    write_heading();
    write_tiles();
    if (!account_.is_sweep) write_failures();
    write_charts();
    if (account_.is_sweep) write_table();
    write_timeline();
    if (account_.is_sweep) write_failures();
    write_reference();
    html_.leaf("footer", {}, "Written by Sortie at " + date_text(account_.written));
  }

  void write_state(State state) {
    html_.leaf("span", {{"class", fmt::format("state {}", name_of(state))}}, name_of(state));
  }

  void write_heading() {
    Strings engines;
    for (const JobAccount& job : account_.jobs) {
      if (!std::ranges::contains(engines, job.backend)) engines.push_back(job.backend);
    }
    const auto header = html_.open("header");
    html_.leaf("h1", {}, account_.name);
    write_state(account_.status.state);
    html_.leaf("p", {},
               fmt::format("{} {} on {} · {}", account_.is_sweep ? "Sweep" : "Run", account_.id, join(engines, " and "),
                           date_text(account_.created)));
  }

  void write_tile(std::string_view title, std::string_view figure, std::string_view remark, std::string_view id = {}) {
    const auto tile = html_.open("div", {{"class", "tile"}, {"id", id}});
    html_.leaf("h3", {}, title);
    html_.leaf("strong", {}, figure);
    html_.leaf("p", {}, remark);
  }

  void write_tiles() {
    constexpr std::size_t most_metric_tiles = 3;
    const auto tiles = html_.open("section", {{"class", "tiles"}});
    if (!ranked_.empty()) {
      const auto& [metric, maximizes, by_best] = objective_;
      const JobAccount& best = *ranked_.front().job;
      write_tile(has_ended(account_.status.state) ? "Best job" : "Best job so far", label_of(best),
                 fmt::format("job {} has the {}{} {}, {}", best.index, maximizes ? "highest" : "lowest",
                             by_best ? "" : " last", metric, metrics::short_number(ranked_.front().score)),
                 "best");
    }
    if (account_.is_sweep) write_tile("Jobs", std::to_string(account_.jobs.size()), account_.status.reason);
    for (std::size_t place = 0; !account_.is_sweep && place < std::min(most_metric_tiles, account_.metrics.size());
         ++place) {
      if (const auto* curve = account_.jobs.front().curve(account_.metrics[place])) {
        write_tile(account_.metrics[place], metrics::short_number(curve->points.back().reading.value),
                   "the last of " + counted(curve->count, "reading"));
      }
    }
    const auto& started = account_.status.started;
    write_tile("Time", time_taken(account_.status).transform(length_text).value_or("–"),
               started ? "after a wait of " + length_text(std::max(Milliseconds(), *started - account_.created))
                       : "it has not started");
    write_tile(has_ended(account_.status.state) ? "Cost" : "Cost so far",
               account_.cost.transform(dollars).value_or("–"),
               account_.worst_cost ? fmt::format("of {} at worst", dollars(*account_.worst_cost))
               : account_.cost     ? "for the nodes"
                                   : "no price is known",
               "cost");
  }

  /// Place, seconds from the job's start, value and step, for each point.
  static std::string points_of(const metrics::Curve& curve, const JobAccount& job) {
    const auto start = job.status.started.or_else([&] { return curve.points.front().reading.time; });
    Strings points;
    for (const auto& [place, reading] : curve.points) {
      const auto elapsed =
          reading.time && start ? fmt::format("{}", std::max(0.0, in_seconds(*reading.time - *start))) : "null";
      points.push_back(fmt::format("[{},{},{},{}]", place, elapsed,
                                   std::isfinite(reading.value) ? fmt::format("{:.7g}", reading.value) : "null",
                                   config::to_json(reading.step)));
    }
    return "[" + join(points, ",") + "]";
  }

  void write_chart(const std::string& metric) {
    const auto figure = html_.open("figure", {{"class", "card chart"}});
    html_.leaf("figcaption", {}, metric);
    bool has_values = false;
    for (const JobAccount& job : account_.jobs) {
      const auto* curve = job.curve(metric);
      if (curve == nullptr) continue;
      has_values = true;
      html_.leaf("data", {{"data-job", std::to_string(job.index)},
                          {"class", colours_[job.index] + (is_best(job) ? " best" : "")},
                          {"title", account_.is_sweep ? label_of(job) : metric},
                          {"value", points_of(*curve, job)}});
    }
    if (!has_values) html_.leaf("p", {{"class", "remark"}}, "No line of the log has given a value.");
  }

  void write_charts() {
    const auto section = html_.open("section", {{"id", "metrics"}});
    html_.leaf("h2", {}, "Metrics");
    if (account_.metrics.empty()) {
      html_.leaf("p", {{"class", "remark"}},
                 "The log has no metric with a usual name. Use metric_definitions or --define.");
    } else {
      html_.trusted(R"(<noscript><p class="remark">The charts need JavaScript.</p></noscript>)");
      const auto charts = html_.open("div", {{"class", "charts"}});
      for (const auto& metric : account_.metrics) write_chart(metric);
    }
    std::size_t shown = 0;
    for (const JobAccount& job : account_.jobs) {
      for (const auto& note : job.notes) {
        if (shown++ >= most_failures_shown) return;
        html_.leaf("p", {{"class", "remark"}}, account_.is_sweep ? fmt::format("Job {}: {}", job.index, note) : note);
      }
    }
  }

  void write_column_heads() {
    const auto head = html_.open("thead");
    const auto row = html_.open("tr");
    const auto column = [&](std::string_view title, std::string_view kind, std::string_view order = {}) {
      const auto cell = html_.open("th", {{"class", kind}, {"aria-sort", order}});
      html_.leaf("button", {}, title);
    };
    column("Job", "", ranked_.empty() ? "ascending" : "");
    for (const auto& key : varied_) column(short_key(key), "varied");
    for (const auto& metric : account_.metrics) {
      const bool ranks = !ranked_.empty() && objective_.metric == metric;
      column(metric, "number", !ranks ? "" : objective_.maximizes ? "descending" : "ascending");
    }
    column("State", "");
    column("Time", "number");
    if (account_.cost) column("Cost", "number");
    column("Run", "");
  }

  void write_row(const JobAccount& job) {
    const std::string index = std::to_string(job.index);
    const auto row =
        html_.open("tr", {{"data-job", index}, {"class", colours_[job.index] + (is_best(job) ? " best" : "")}});
    const auto number = [&](std::optional<double> value, std::string_view shown, std::string_view title = {}) {
      html_.leaf("td", {{"class", "number"}, {"data-sort", sort_key(value)}, {"title", title}}, shown);
    };
    {
      const auto cell = html_.open("td", {{"data-sort", index}});
      html_.leaf("i", {{"class", "swatch"}});
      html_.text(index);
      if (is_best(job)) html_.leaf("b", {{"class", "badge"}}, "best");
    }
    for (const auto& key : varied_) {
      const std::string shown = job.varied.contains(key) ? config::python_str(job.varied[key]) : "";
      html_.leaf("td", {{"class", "varied"}, {"data-sort", shown}}, shown);
    }
    for (const auto& metric : account_.metrics) {
      const auto* curve = job.curve(metric);
      const auto last = curve == nullptr ? std::nullopt : curve->last();
      number(last, last.transform(metrics::short_number).value_or("–"),
             curve != nullptr && curve->lowest && curve->highest
                 ? fmt::format("{}, from {} to {}", counted(curve->count, "reading"),
                               metrics::short_number(*curve->lowest), metrics::short_number(*curve->highest))
                 : "");
    }
    {
      const auto cell = html_.open("td", {{"data-sort", name_of(job.status.state)}, {"title", job.status.reason}});
      write_state(job.status.state);
    }
    const auto taken = time_taken(job.status);
    number(taken.transform(in_seconds), taken.transform(length_text).value_or("–"));
    if (account_.cost) number(job.cost, job.cost.transform(dollars).value_or("–"));
    html_.leaf("td", {{"class", "id"}, {"data-sort", job.id}, {"title", job.name}}, job.id);
  }

  void write_table() {
    const auto section = html_.open("section", {{"id", "jobs"}});
    html_.leaf("h2", {}, "Jobs");
    const auto card = html_.open("div", {{"class", "card scroll"}});
    const auto table = html_.open("table");
    write_column_heads();
    const auto body = html_.open("tbody");
    std::vector<bool> is_written(account_.jobs.size());
    for (const auto& [job, score] : ranked_) {
      write_row(*job);
      is_written[job->index] = true;
    }
    for (const JobAccount& job : account_.jobs) {
      if (!is_written[job.index]) write_row(job);
    }
  }

  void write_timeline() {
    constexpr int ticks = 4;
    const auto end_of = [&](const JobAccount& job) {
      return has_ended(job.status.state) ? job.status.ended.value_or(job.sent.value_or(account_.created))
                                         : account_.written;
    };
    Time first = account_.created;
    Time last = first;
    for (const JobAccount& job : account_.jobs) {
      first = std::min(first, job.status.started.value_or(first));
      last = std::max(last, end_of(job));
    }
    // Whole seconds, minutes or hours between ticks.
    const Seconds unit(last - first > std::chrono::hours(12) ? 3600 : last - first > std::chrono::minutes(12) ? 60 : 1);
    const auto units = (((last - first) / ticks) / unit) + 1;
    const Seconds step = unit * (units > 10 ? (units + 4) / 5 * 5 : units);
    const auto percent = [&](Milliseconds length) { return 100 * in_seconds(length) / in_seconds(step * ticks); };
    const auto bar = [&](std::string_view kind, std::string_view verb, Time from, Time to) {
      if (to < from) return;
      html_.leaf("i", {{"class", kind},
                       {"style", fmt::format("left:{:.2f}%;width:{:.2f}%", percent(from - first), percent(to - from))},
                       {"title", fmt::format("{} for {}, from {}", verb, length_text(to - from), date_text(from))}});
    };

    const auto section = html_.open("section", {{"id", "timeline"}});
    html_.leaf("h2", {}, "Timeline");
    const auto card = html_.open("div", {{"class", "card scroll"}});
    for (const JobAccount& job : account_.jobs) {
      const auto lane =
          html_.open("div", {{"class", "lane " + colours_[job.index]}, {"data-job", std::to_string(job.index)}});
      html_.leaf("span", {{"title", label_of(job)}}, label_of(job));
      const auto track = html_.open("div");
      if (job.sent) bar("waiting", "waited", *job.sent, job.status.started.value_or(end_of(job)));
      if (job.status.started)
        bar(fmt::format("ran {}", name_of(job.status.state)), "ran", *job.status.started, end_of(job));
    }
    const auto axis = html_.open("div", {{"class", "lane axis"}});
    html_.trusted(R"(<span><i class="waiting"></i>waiting<i class="ran"></i>running</span>)");
    const auto labels = html_.open("div");
    for (int tick = 0; tick <= ticks; ++tick) html_.leaf("span", {}, tick == 0 ? "0" : human(step * tick));
  }

  void write_log_ends(const JobAccount& job) {
    for (const auto& [node, text] : job.log_ends) {
      html_.leaf("h3", {}, "The end of the log of " + node);
      html_.leaf("pre", {{"class", "log"}}, text);
    }
  }

  void write_failures() {
    std::vector<const JobAccount*> failed;
    for (const JobAccount& job : account_.jobs) {
      if (job.status.state == State::failed) failed.push_back(&job);
    }
    if (failed.empty()) return;
    const auto section = html_.open("section", {{"id", "failures"}});
    html_.leaf("h2", {}, failed.size() == 1 ? "Failure" : "Failures");
    for (const JobAccount* job : std::span(failed).first(std::min(failed.size(), most_failures_shown))) {
      const auto details =
          html_.open("details", {{"class", "card failure"}, {"open", job == failed.front() ? "open" : ""}});
      std::string log;
      for (const auto& [node, text] : job->log_ends) log += text;
      const std::string reason = reason_beside(job->status.reason, log);
      const auto headline = reason.substr(0, reason.find('\n'));
      {
        const auto summary = html_.open("summary");
        if (account_.is_sweep) html_.leaf("b", {}, fmt::format("Job {} · {}", job->index, label_of(*job)));
        html_.text(headline.empty() ? "Its engine gave no reason" : headline);
      }
      if (const auto rest = trim(std::string_view(reason).substr(headline.size())); !rest.empty())
        html_.leaf("pre", {{"class", "reason"}}, rest);
      write_log_ends(*job);
    }
    if (failed.size() <= most_failures_shown) return;
    html_.leaf("p", {{"class", "remark"}},
               fmt::format("And {} more. Point at a job's state in the table for its reason.",
                           failed.size() - most_failures_shown));
  }

  void write_reference() {
    const auto section = html_.open("section", {{"id", "reference"}});
    if (const JobAccount& job = account_.jobs.front(); !account_.is_sweep && job.status.state != State::failed) {
      const auto details = html_.open("details", {{"class", "card"}, {"open", "open"}});
      html_.leaf("summary", {}, job.status.reason.empty() ? "Log" : "Log · " + job.status.reason);
      write_log_ends(job);
    }
    if (account_.job.size() == 0) return;
    const auto details = html_.open("details", {{"class", "card"}});
    html_.leaf("summary", {}, account_.is_sweep ? "Keys that all jobs share" : "The job's keys");
    html_.leaf("pre", {}, config::to_yaml(account_.job, config::Interpolations::keep));
  }

  const Account& account_;
  std::vector<Ranked> ranked_;
  metrics::Objective objective_;
  Strings varied_;
  Strings colours_;
  Html html_;
};

}  // namespace

std::string page_of(const Account& account) { return Page(account).write(); }

}  // namespace sortie::report
