#include <fmt/format.h>

#include <algorithm>

#include "runs/report/sections.hpp"

namespace sortie::report {

void write_timeline(Html& html, const Sheet& sheet) {
  constexpr int ticks = 4;
  const auto end_of = [&](const JobAccount& job) {
    return has_ended(job.status.state) ? job.status.ended.value_or(job.sent.value_or(sheet.account.created))
                                       : sheet.account.written;
  };
  Time first = sheet.account.created;
  Time last = first;
  for (const JobAccount& job : sheet.account.jobs) {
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
    html.leaf("i", {{"class", kind},
                    {"style", fmt::format("left:{:.2f}%;width:{:.2f}%", percent(from - first), percent(to - from))},
                    {"title", fmt::format("{} for {}, from {}", verb, length_text(to - from), date_text(from))}});
  };

  const auto section = html.open("section", {{"id", "timeline"}});
  html.leaf("h2", {}, "Timeline");
  const auto card = html.open("div", {{"class", "card scroll"}});
  for (const JobAccount& job : sheet.account.jobs) {
    const auto lane =
        html.open("div", {{"class", "lane " + sheet.style_of(job)}, {"data-job", std::to_string(job.index)}});
    html.leaf("span", {{"title", label_of(job)}},
              sheet.account.is_sweep ? fmt::format("{} · {}", job.index, label_of(job)) : job.name);
    const auto track = html.open("div");
    if (job.sent) bar("waiting", "waited", *job.sent, job.status.started.value_or(end_of(job)));
    if (job.status.started)
      bar(fmt::format("ran {}", name_of(job.status.state)), "ran", *job.status.started, end_of(job));
  }
  const auto axis = html.open("div", {{"class", "lane axis"}});
  html.trusted(R"(<span><i class="waiting"></i>waiting<i class="ran"></i>running</span>)");
  const auto labels = html.open("div");
  for (int tick = 0; tick <= ticks; ++tick) html.leaf("span", {}, tick == 0 ? "0" : human(step * tick));
}

}  // namespace sortie::report
