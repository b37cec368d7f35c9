#include <fmt/format.h>

#include <algorithm>

#include "core/config/json.hpp"
#include "runs/report/page.hpp"
#include "runs/report/sections.hpp"

namespace sortie::report {
namespace {

/// Place, value, seconds from the job's start and step, for each point.
std::string points_of(const metrics::Curve& curve, const JobAccount& job) {
  const auto start = job.status.started.or_else([&] { return curve.points.front().reading.time; });
  Strings points;
  for (const auto& [place, reading] : curve.points) {
    const auto elapsed = reading.time && start ? exact_text(std::max(0.0, in_seconds(*reading.time - *start))) : "null";
    points.push_back(
        fmt::format("[{},{},{},{}]", place, json_number(reading.value), elapsed, config::to_json(reading.step)));
  }
  return "[" + join(points, ",") + "]";
}

void write_curves(Html& html, const Sheet& sheet, const JobAccount& job, const std::string& metric) {
  const bool has_several =
      std::ranges::count(job.curves, metric, [](const auto& each) -> auto& { return each.first; }) > 1;
  for (const auto& [name, curve] : job.curves) {
    if (name != metric) continue;
    const int node = curve.points.front().reading.node;
    const bool is_scored = metric == sheet.objective.metric && sheet.objective.by_best && &curve == job.curve(metric);
    const bool is_sweep = sheet.account.is_sweep;
    html.leaf("data", {{"data-job", is_sweep ? std::to_string(job.index) : ""},
                       {"data-node", has_several ? std::to_string(node) : ""},
                       {"data-score", is_scored ? exact_text(job.score(sheet.objective)) : ""},
                       {"class", is_sweep ? sheet.style_of(job) : colour_at(static_cast<std::size_t>(node))},
                       {"value", points_of(curve, job)}});
  }
}

void write_chart(Html& html, const Sheet& sheet, const std::string& metric) {
  const bool ranks = !sheet.ranked.empty() && metric == sheet.objective.metric;
  const auto figure = html.open(
      "figure", {{"class", "card plot chart"}, {"data-best", ranks ? exact_text(sheet.ranked.front().score) : ""}});
  html.leaf("figcaption", {}, metric);
  const auto& jobs = sheet.account.jobs;
  for (const JobAccount& job : jobs) write_curves(html, sheet, job, metric);
  if (std::ranges::none_of(jobs, [&](const JobAccount& job) { return job.curve(metric) != nullptr; }))
    html.leaf("p", {{"class", "remark"}}, "No line of the log has given a value.");
}

}  // namespace

void write_charts(Html& html, const Sheet& sheet) {
  const auto section = html.open("section", {{"id", "metrics"}});
  html.leaf("h2", {}, "Metrics");
  if (sheet.account.metrics.empty()) {
    html.leaf("p", {{"class", "remark"}},
              "The log has no metric with a usual name. Use metric_definitions or --define.");
  } else {
    html.trusted(R"(<noscript><p class="remark">The charts need JavaScript.</p></noscript>)");
    const auto charts = html.open("div", {{"class", "charts"}});
    for (const auto& metric : sheet.account.metrics) write_chart(html, sheet, metric);
  }
  std::size_t shown = 0;
  for (const JobAccount& job : sheet.account.jobs) {
    for (const auto& note : job.notes) {
      if (shown++ >= most_failures_shown) return;
      html.leaf("p", {{"class", "remark"}}, sheet.account.is_sweep ? fmt::format("Job {}: {}", job.index, note) : note);
    }
  }
}

}  // namespace sortie::report
