#include <fmt/format.h>

#include <algorithm>

#include "core/config/python_text.hpp"
#include "runs/report/log_ends.hpp"
#include "runs/report/page.hpp"
#include "runs/report/sections.hpp"

namespace sortie::report {
namespace {

/// `gpu-memory in rank 3 at train.py:42`, with as much of that as is known.
std::string cause_and_place(const Value& diagnosis) {
  std::string text = (diagnosis["certain"].boolean() ? "" : "probably ") + diagnosis["cause"].text();
  if (!diagnosis["rank"].is_null()) text += " in rank " + config::python_str(diagnosis["rank"]);
  if (!diagnosis["node"].is_null()) text += " on " + config::python_str(diagnosis["node"]);
  if (diagnosis["file"].text().empty()) return text;
  text += " at " + diagnosis["file"].text();
  return diagnosis["line"].is_null() ? text : text + ":" + config::python_str(diagnosis["line"]);
}

void write_failure(Html& html, const Sheet& sheet, const JobAccount& job, bool is_open) {
  const auto details = html.open("details", {{"class", "card failure"}, {"open", is_open ? "open" : ""}});
  std::string log;
  for (const auto& [node, text] : job.log_ends) log += text;
  const std::string reason = reason_beside(job.status.reason, log);
  const Value& diagnosis = job.status.diagnosis;
  const bool has_cause = diagnosis.is_map() && diagnosis["cause"].text() != "unknown";
  const auto headline = has_cause ? cause_and_place(diagnosis) : reason.substr(0, reason.find('\n'));
  {
    const auto summary = html.open("summary");
    if (sheet.account.is_sweep) html.leaf("b", {}, fmt::format("Job {} · {}", job.index, label_of(job)));
    html.text(headline.empty() ? "Its engine gave no reason" : headline);
  }
  for (const char* part : {"message", "hint"}) {
    if (has_cause && !diagnosis[part].text().empty()) html.leaf("p", {{"class", part}}, diagnosis[part].text());
  }
  if (const auto rest = trim(std::string_view(reason).substr(has_cause ? 0 : headline.size())); !rest.empty())
    html.leaf("pre", {{"class", "reason"}}, rest);
  write_log_ends(html, job);
}

}  // namespace

void write_log_ends(Html& html, const JobAccount& job) {
  for (const auto& [node, text] : job.log_ends) {
    html.leaf("h3", {}, "The end of the log of " + node);
    html.leaf("pre", {{"class", "log"}}, text);
  }
}

void write_failures(Html& html, const Sheet& sheet) {
  std::vector<const JobAccount*> failed;
  for (const JobAccount& job : sheet.account.jobs) {
    if (is_in_trouble(job.status)) failed.push_back(&job);
  }
  if (failed.empty()) return;
  const auto section = html.open("section", {{"id", "failures"}});
  html.leaf("h2", {}, failed.size() == 1 ? "Failure" : "Failures");
  for (const JobAccount* job : std::span(failed).first(std::min(failed.size(), most_failures_shown)))
    write_failure(html, sheet, *job, job == failed.front());
  if (failed.size() <= most_failures_shown) return;
  html.leaf("p", {{"class", "remark"}},
            fmt::format("And {} more. Point at a job's state in the table for its reason.",
                        failed.size() - most_failures_shown));
}

}  // namespace sortie::report
