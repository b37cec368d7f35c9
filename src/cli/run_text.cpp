#include "cli/run_text.hpp"

#include <fmt/format.h>

#include "cli/ending_text.hpp"
#include "core/base/error.hpp"
#include "core/config/python_text.hpp"
#include "engines/diagnosis.hpp"
#include "runs/control.hpp"
#include "runs/fetch.hpp"
#include "runs/observe.hpp"
#include "runs/score.hpp"

namespace sortie::cli {
namespace {

std::string painted_state(State state, Stream stream) {
  const Colour colour = state == State::succeeded ? Colour::green
                        : state == State::failed  ? Colour::red
                                                  : Colour::yellow;
  return Console::paint(name_of(state), colour, stream);
}

/// An engine's reason may quote the script's arguments, as SageMaker's toolkit does.
void hide_secrets_of_jobs(const Run& run, const Status& status, Console& console) {
  runs::hide_secrets_of(run, console.mask());
  bool is_first = true;
  for (const Value& member : status.members.items()) {
    console.mask().hide_those_of(member["varied"]);
    // The first job stands for the keys that all share.
    if (!member["folder"].is_text() || (!std::exchange(is_first, false) && member["reason"].text().empty())) continue;
    try {
      runs::hide_secrets_of(Run::open(member["folder"].text()), console.mask());
    } catch (const Error&) {
      continue;  // A damaged run still has a status.
    }
  }
}

void print_members(const Run& run, const Status& status, Console& console) {
  if (!runs::is_sweep(run)) return;
  std::vector<Strings> rows{{"JOB", "ID", "STATE", "TIME", "VARIES", "REASON"}};
  for (const Value& member : status.members.items()) {
    const std::string& reason = member["reason"].text();
    rows.push_back({config::python_str(member["index"]), member["id"].text(), member["state"].text(),
                    time_taken(status_from(member)), varied_text(member["varied"]),
                    reason.substr(0, reason.find('\n'))});
  }
  console.print("\n");
  console.print_table(rows);
}

/// Nothing where it would only repeat the reason.
Named<std::string> diagnosis_rows(const Status& status) {
  const Value& diagnosis = status.diagnosis;
  if (!engines::is_telling(diagnosis) || status.state == State::stopped) return {};
  return {{"diagnosis", engines::diagnosis_text(diagnosis)}, {"hint", diagnosis["hint"].text()}};
}

void say_diagnosis(const Status& status, Console& console) {
  for (const auto& [name, text] : diagnosis_rows(status)) console.say(fmt::format("{}: {}", name, text));
}

}  // namespace

std::string varied_text(const Value& varied) {
  job::Mask mask;
  mask.hide_those_of(varied);
  Value shown = varied;
  mask.apply_within(shown);
  Strings pairs;
  for (const auto& entry : shown.entries()) pairs.push_back(entry.key + "=" + config::python_str(entry.value));
  return mask.applied_to(join(pairs, " "));
}

Exit exit_for(const Status& status) {
  if (status.state == State::unknown || status.outside_failure) return Exit::outside_failure;
  return status.state == State::failed || status.state == State::stopped ? Exit::job_failed : Exit::fine;
}

std::string time_taken(const Status& status) {
  if (!status.started || (has_ended(status.state) && !status.ended)) return "";
  return human(std::chrono::round<Seconds>(status.ended.value_or(now()) - *status.started));
}

void print_status(const Run& run, const Status& status, Console& console) {
  if (console.json()) return console.print_json(runs::report(run, status));
  hide_secrets_of_jobs(run, status, console);
  const Value shown = runs::report(run, status);
  Named<std::string> rows = diagnosis_rows(status);
  rows.append_range(Named<std::string>{{"run", run.id},
                                       {"name", shown["name"].text()},
                                       {"note", run.note},
                                       {"back end", shown["backend"].text()},
                                       {"state", painted_state(status.state, Stream::out)},
                                       {"exit code", status.exit_code ? std::to_string(*status.exit_code) : ""},
                                       {"created", format_utc(run.created)},
                                       {"time", time_taken(status)}});
  for (const Value& restart : status.restarts.items())
    rows.emplace_back(fmt::format("attempt {}", restart["attempt"].integer()), engines::diagnosis_text(restart));
  for (const auto& detail : status.details.entries())
    rows.emplace_back(replace_all(detail.key, "_", " "), config::python_str(detail.value));
  rows.append_range(ending_rows(shown));
  rows.append_range(Named<std::string>{{"folder", run.folder}, {"reason", status.reason}});
  console.print_rows(rows);
  print_members(run, status, console);
}

void say_end(const Run& run, const Status& status, Console& console, std::string_view log_shown) {
  hide_secrets_of_jobs(run, status, console);
  if (!console.json()) print_members(run, status, console);
  const auto taken = time_taken(status);
  say_diagnosis(status, console);
  console.say(fmt::format("run {} {}{}{}{}", run.id, has_ended(status.state) ? "" : "is ",
                          painted_state(status.state, Stream::err), taken.empty() ? "" : " after " + taken,
                          status.reason.empty() ? "" : ": " + report::reason_beside(status.reason, log_shown)));
  say_aftermath(run, status, console);
}

void print_end(const Run& run, const Status& status, Console& console, std::string_view log_shown) {
  say_end(run, status, console, log_shown);
  if (console.json()) console.print_json(runs::report(run, status));
}

Status await_end(const Run& run, Engines& engines, Console& console) {
  const bool was_open = runs::is_open(run);
  RunView view(run, console, {});
  Status status = runs::Follower(run, engines, view.watcher()).follow();
  if (was_open) runs::keep_score(run, status, engines);
  return status;
}

Exit attend(const Run& run, Attendance attendance, Engines& engines, Console& console) {
  if (attendance.detach) {
    console.say(fmt::format("follow it with `sortie logs --follow {0}`, or stop it with `sortie stop {0}`", run.id));
    // The job is submitted, so a failed status call must not look like a failed submission.
    if (console.json()) {
      console.print_json(runs::report(run, runs::observe_all({&run, 1}, engines).front()));
    } else {
      console.print(run.id + "\n");
    }
    return Exit::fine;
  }
  RunView view(run, console, {attendance.logs ? ViewOptions::Logs::each_traceback_once : ViewOptions::Logs::none});
  runs::Follower follower(run, engines, view.watcher());
  const Status status = follower.follow_own();
  view.finish();
  runs::keep_score(run, status, engines);
  print_end(run, status, console, view.log_shown());
  if (status.state == State::succeeded && runs::keeps_results(run, engines))
    console.say(fmt::format("get its results with `sortie fetch {} DIR`", run.id));
  return follower.interrupted() ? Exit::interrupted : exit_for(status);
}

RunView::RunView(const Run& run, Console& console, const ViewOptions& options)
    : console_(console),
      options_(options),
      is_sweep_(runs::is_sweep(run)),
      printer_(options.logs != ViewOptions::Logs::none && !options.rank && run.plan()["node"]["count"].integer() > 1,
               [&console](std::string_view bytes) { console.print_log(bytes); }),
      folder_([this](const LogChunk& chunk) { printer_.add(chunk, now()); }) {
  runs::hide_secrets_of(run, console.mask());
}

RunView::~RunView() {
  try {
    finish();
  } catch (...) {
    return;  // The output is closed, and the error that ends the command is already on its way.
  }
}

void RunView::finish() {
  folder_.release_waiting(Time::max());
  printer_.finish();
}

runs::Watcher RunView::watcher() {
  // A sweep's tally changes with every job, and would fill a file.
  constexpr Seconds between_tallies(60);
  runs::Watcher watcher{.rank = options_.rank, .tail = options_.tail};
  if (is_sweep_ && !is_terminal(Stream::err)) watcher.calm = between_tallies;
  watcher.on_change = [this](const Status& status) {
    if (options_.logs == ViewOptions::Logs::none) say_diagnosis(status, console_);  // else the log has it
    if (status.reason.empty() && status.state != State::queued) return;
    console_.say(fmt::format("{}{}{}", name_of(status.state), status.reason.empty() ? "" : ": ", status.reason));
  };
  if (options_.logs == ViewOptions::Logs::none) return watcher;
  watcher.on_log = [this](const LogChunk& chunk) {
    if (!is_sweep_) ends_.add(chunk);
    if (options_.logs == ViewOptions::Logs::exact) return printer_.add(chunk, now());
    folder_.add(chunk, now());
  };
  watcher.on_idle = [this] {
    folder_.release_waiting(now());
    // A pipe or a file gets whole lines.
    if (console_.logs_go_to_terminal()) printer_.release_waiting(now());
  };
  return watcher;
}

}  // namespace sortie::cli
