#include "job/metrics/definitions.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/config/path.hpp"
#include "job/metrics/names.hpp"
#include "job/metrics/pattern.hpp"
#include "job/types.hpp"

namespace sortie::metrics {
namespace {

/// Without definitions any name is looked for in the log, so only a likely typo is reported.
void check_undefined_objective(const std::string& metric, std::string key, Findings& findings) {
  if (role_of(metric) != Role::unknown) return;
  const std::string hint = did_you_mean(metric, usual_names());
  if (hint.empty()) return;
  findings.push_back({.severity = Severity::warning,
                      .code = "metric.unknown",
                      .key = std::move(key),
                      .message = "the jobs can be ranked only if they print a metric named " + metric,
                      .hint = hint});
}

void check_objective(const Value& job, Findings& findings) {
  if (job["objective"].contains("minimize") && job["objective"].contains("maximize")) {
    findings.push_back({.code = "metric.two-objectives",
                        .key = "objective",
                        .message = "jobs are ranked by one metric, and this names two",
                        .hint = "keep minimize or maximize, and set the other to null"});
  }
  const Strings names = names_of(definitions_in(job));
  const auto objective = objective_in(job);
  if (!objective || std::ranges::contains(names, objective->metric)) return;
  const char* key = objective->maximizes ? "objective.maximize" : "objective.minimize";
  if (names.empty()) return check_undefined_objective(objective->metric, key, findings);
  const std::string hint = did_you_mean(objective->metric, names);
  findings.push_back({.code = "metric.unknown",
                      .key = key,
                      .message = "there is no metric named " + objective->metric,
                      .hint = hint.empty() ? "add it to metric_definitions" : hint});
}

}  // namespace

job::KeyGroup keys() {
  using namespace job;
  const auto metric =
      fields({{.name = "Name", .shape = text().shape, .meaning = "The metric's name.", .required = true},
              {.name = "Regex",
               .shape = text().shape,
               .meaning = "A pattern whose first group is its value in a log line.",
               .required = true}});
  const auto objective =
      fields({{"minimize", text().shape, "A metric whose lowest value wins."},
              {"maximize", text().shape, "A metric whose highest value wins."},
              {"by", one_of({"last", "best"}).shape, "Which of a job's readings counts; by default the last."}});
  return {"Metrics",
          {{"metric_definitions", list_of(unread(metric)).shape,
            "Metrics to read from the log, in place of those that Sortie finds by itself."},
           {"objective", objective,
            "How `report` ranks a sweep's jobs; by default by a metric whose name says which way is better."}}};
}

Definitions definitions_in(const Value& job) {
  Definitions definitions;
  for (const Value& each : job["metric_definitions"].items())
    definitions.emplace_back(each["Name"].text(), each["Regex"].text());
  return definitions;
}

Strings names_of(const Definitions& definitions) {
  Strings names;
  for (const auto& [name, regex] : definitions) {
    if (!std::ranges::contains(names, name)) names.push_back(name);
  }
  return names;
}

std::optional<Objective> objective_in(const Value& job) {
  const bool by_best = lower(job["objective"]["by"].text()) == "best";
  if (const Value& name = job["objective"]["maximize"]; name.is_text()) return Objective{name.text(), true, by_best};
  if (const Value& name = job["objective"]["minimize"]; name.is_text()) return Objective{name.text(), false, by_best};
  return std::nullopt;
}

std::optional<Objective> likely_objective(const Strings& names) {
  for (const bool only_held_out : {true, false}) {
    for (const auto& name : names) {
      if (only_held_out && !is_held_out(name)) continue;
      if (const auto higher = is_higher_better(name)) return Objective{name, *higher};
    }
  }
  return std::nullopt;
}

void check_definitions(const Value& job, Findings& findings) {
  const Value& definitions = job["metric_definitions"];
  for (std::size_t index = 0; index < definitions.items().size(); ++index) {
    const Value& regex = definitions.item(index)["Regex"];
    if (regex.text().empty()) continue;
    const auto key = config::child_key(config::item_key("metric_definitions", index), "Regex");
    const auto pattern = Pattern::compile(regex.text());
    if (!pattern) {
      findings.push_back({.code = "metric.bad-regex",
                          .key = key,
                          .message = "this is not a regular expression: " + pattern.error(),
                          .hint = R"(put \ before a bracket that stands for itself, as in 'loss \(avg\): (\S+)')"});
    } else if (!pattern->has_group()) {
      findings.push_back({.severity = Severity::warning,
                          .code = "metric.no-group",
                          .key = key,
                          .message = "this pattern has no group, so all that it matches must be the number",
                          .hint = R"(put brackets round the number, as in 'loss=(\S+)')"});
    }
  }
  check_objective(job, findings);
}

}  // namespace sortie::metrics
