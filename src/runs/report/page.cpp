#include "runs/report/page.hpp"

#include <fmt/format.h>

#include "core/base/random.hpp"
#include "core/config/yaml_writer.hpp"
#include "runs/report/assets.hpp"
#include "runs/report/sections.hpp"

namespace sortie::report {
namespace {

void write_reference(Html& html, const Sheet& sheet) {
  const auto section = html.open("section", {{"id", "reference"}});
  if (const JobAccount& job = sheet.account.jobs.front(); !sheet.account.is_sweep && !is_in_trouble(job.status)) {
    const auto details = html.open("details", {{"class", "card"}, {"open", "open"}});
    html.leaf("summary", {}, job.status.reason.empty() ? "Log" : "Log · " + job.status.reason);
    write_log_ends(html, job);
  }
  if (sheet.account.job.size() == 0) return;
  const auto details = html.open("details", {{"class", "card"}});
  html.leaf("summary", {}, sheet.account.is_sweep ? "Keys that all jobs share" : "The job's keys");
  html.leaf("pre", {}, config::to_yaml(sheet.account.job, config::Interpolations::keep));
}

void write_body(Html& html, const Sheet& sheet) {
  const bool is_sweep = sheet.account.is_sweep;
  const auto main = html.open("main");
  write_summary(html, sheet);
  if (!is_sweep) write_failures(html, sheet);
  write_charts(html, sheet);
  write_settings(html, sheet);
  if (is_sweep) write_table(html, sheet);
  write_timeline(html, sheet);
  if (is_sweep) write_failures(html, sheet);
  write_reference(html, sheet);
  html.leaf("footer", {}, "Written by Sortie at " + date_text(sheet.account.written));
}

}  // namespace

std::string page_of(const Account& account) {
  Html html(account.mask);
  const std::string nonce = random_word(24);
  // The policy is a second guard: the browser loads nothing, and runs no script but ours.
  html.trusted(fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; )"
                           R"(script-src 'nonce-{}'; base-uri 'none'; form-action 'none'">
<link rel="icon" href="data:,">
)",
                           nonce));
  html.leaf("title", {}, account.name + " · Sortie");
  html.trusted(fmt::format("\n<style>\n{}</style>\n", page_style()));
  write_body(html, Sheet(account));
  html.trusted(fmt::format("\n<script nonce=\"{}\">\n\"use strict\";\n", nonce));
  for (const auto script : page_scripts) html.trusted(script());
  html.trusted("</script>\n</html>\n");
  return html.take();
}

}  // namespace sortie::report
