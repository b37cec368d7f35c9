#include "runs/report/table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/config/python_text.hpp"
#include "runs/report/sections.hpp"

namespace sortie::report {
namespace {

void write_column_heads(Html& html, const Sheet& sheet) {
  const auto head = html.open("thead");
  const auto row = html.open("tr");
  write_column_head(html, "Job", "", sheet.ranked.empty() ? "ascending" : "");
  for (const auto& key : sheet.varied) write_column_head(html, short_key(key), "varied");
  for (const auto& metric : sheet.account.metrics) {
    const bool is_objective = metric == sheet.objective.metric;
    write_column_head(html, is_objective && sheet.objective.by_best ? sheet.score_name() : metric, "number",
                      is_objective && !sheet.ranked.empty() ? best_first(sheet.objective) : "");
  }
  write_column_head(html, "State", "");
  write_column_head(html, "Time", "number");
  if (sheet.account.cost) write_column_head(html, "Cost", "number");
  write_column_head(html, "Run", "");
}

void write_metric_cell(Html& html, const Sheet& sheet, const JobAccount& job, const std::string& metric) {
  const auto* curve = job.curve(metric);
  if (curve == nullptr) {
    write_number_cell(html, std::nullopt, metrics::short_number);
    return;
  }
  const double last = *curve->last();
  const double value = metric == sheet.objective.metric ? *job.score(sheet.objective) : last;
  std::string story = fmt::format("{}, the last {}", counted(curve->count, "reading"), last);
  if (curve->lowest) story += fmt::format(", from {} to {}", *curve->lowest, *curve->highest);
  html.leaf(
      "td",
      {{"class", std::isfinite(last) ? "number" : "number broken"}, {"data-sort", exact_text(value)}, {"title", story}},
      metrics::short_number(value));
}

void write_row(Html& html, const Sheet& sheet, const JobAccount& job) {
  const std::string index = std::to_string(job.index);
  const auto row =
      html.open("tr", {{"data-job", index}, {"data-label", label_of(job)}, {"class", sheet.style_of(job)}});
  {
    const auto cell = html.open("td", {{"data-sort", index}});
    html.leaf("i", {{"class", "swatch"}});
    html.leaf("button", {{"aria-label", "Choose job " + index}}, index);
    if (sheet.is_best(job)) html.leaf("b", {{"class", "badge"}}, "best");
  }
  for (const auto& key : sheet.varied) write_varied_cell(html, job.varied, key);
  for (const auto& metric : sheet.account.metrics) write_metric_cell(html, sheet, job, metric);
  {
    const auto cell = html.open("td", {{"data-sort", state_text(job.status)}, {"title", job.status.reason}});
    write_state(html, job.status);
  }
  const auto taken = sheet.time_taken(job.status);
  write_number_cell(html, taken.transform(in_seconds), [&](double) { return length_text(*taken); });
  if (sheet.account.cost) write_number_cell(html, job.cost, dollars);
  html.leaf("td", {{"class", "id"}, {"data-sort", job.id}, {"title", job.name}}, job.id);
}

}  // namespace

std::string_view best_first(const metrics::Objective& objective) {
  return objective.maximizes ? "descending" : "ascending";
}

void write_column_head(Html& html, std::string_view title, std::string_view style, std::string_view order) {
  const auto cell = html.open("th", {{"class", style}, {"aria-sort", order}});
  html.leaf("button", {}, title);
}

void write_varied_cell(Html& html, const Value& varied, const std::string& key) {
  const std::string shown = varied.contains(key) ? config::python_str(varied[key]) : "";
  html.leaf("td", {{"class", "varied"}, {"data-sort", shown}}, shown);
}

void write_number_cell(Html& html, std::optional<double> number, const std::function<std::string(double)>& text_of) {
  html.leaf("td", {{"class", "number"}, {"data-sort", exact_text(number)}}, number ? text_of(*number) : "–");
}

void write_table(Html& html, const Sheet& sheet) {
  const auto section = html.open("section", {{"id", "jobs"}});
  html.leaf("h2", {}, "Jobs");
  const auto card = html.open("div", {{"class", "card scroll"}});
  const auto table = html.open("table");
  write_column_heads(html, sheet);
  const auto body = html.open("tbody");
  std::vector<bool> is_written(sheet.account.jobs.size());
  for (const auto& [job, score] : sheet.ranked) {
    write_row(html, sheet, *job);
    is_written[job->index] = true;
  }
  for (const JobAccount& job : sheet.account.jobs) {
    if (!is_written[job.index]) write_row(html, sheet, job);
  }
}

}  // namespace sortie::report
