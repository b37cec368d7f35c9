#include <algorithm>

#include "api/jobs.hpp"
#include "cli/commands.hpp"
#include "cli/finding_text.hpp"
#include "cli/run_text.hpp"
#include "runs/control.hpp"
#include "runs/observe.hpp"

namespace sortie::cli {
namespace {

struct Stopping {
  std::string reference;
  std::optional<Run> run;
  Value answer;  ///< set once nothing is left to do
  Exit exit = Exit::fine;
};

/// Does one step for each run. Where there are several, one's failure does not keep the others running.
void for_each_stopping(std::vector<Stopping>& all, Console& console, const std::function<void(Stopping&)>& step) {
  for (Stopping& each : all) {
    try {
      if (each.answer.is_null()) step(each);
    } catch (const Error& error) {
      if (all.size() == 1 || error.kind() == ErrorKind::interrupted) throw;
      console.print(findings_text(error.findings()), Stream::err);
      each.answer =
          Value::map({{"schema", 1}, {"run", each.reference}, {"findings", api::findings_value(error.findings())}});
      each.exit = error.kind() == ErrorKind::input ? Exit::bad_input : Exit::outside_failure;
    }
  }
}

Exit stop(const Arguments& arguments, Console& console) {
  Engines engines(console);
  job::Origin target{.file = Value::map(), .on = arguments.one("--on")};
  std::vector<Stopping> all{{*arguments.one("RUN")}};
  for (const auto& word : arguments.all("MORE")) {
    if (word.contains('=')) {
      target.overrides.push_back(word);
    } else {
      all.push_back({word});
    }
  }
  for_each_stopping(all, console, [&](Stopping& each) {
    each.run = runs::locate(each.reference, target, engines);
    runs::request_stop(*each.run, arguments.has("--kill") ? StopMode::kill : StopMode::graceful, engines);
  });
  for_each_stopping(all, console, [&](Stopping& each) {
    const bool waits = !arguments.has("--detach");
    const Status status = waits ? await_end(*each.run, engines, console) : runs::observe(*each.run, engines);
    say_end(*each.run, status, console);
    each.answer = runs::report(*each.run, status);
    if (waits && !has_ended(status.state)) each.exit = Exit::outside_failure;
  });
  Value answers;
  for (Stopping& each : all) answers.push(std::move(each.answer));
  if (console.json()) console.print_json(all.size() == 1 ? answers.item(0) : answers);
  return std::ranges::max_element(all, {}, &Stopping::exit)->exit;
}

}  // namespace

CommandSpec stop_command() {
  using enum Parameter::Takes;
  return {"stop",
          "Stop runs, and wait until they have",
          "sortie stop last",
          {run_parameter(),
           {"MORE", many, "Further runs; with --on, also dotted.key=value that says where the engine is"},
           {"--kill", nothing, "Give the script no time to save"},
           {"--detach", nothing, "Ask, and do not wait", "", "-d"},
           on_parameter()},
          stop};
}

}  // namespace sortie::cli
