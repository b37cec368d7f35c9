#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/run_text.hpp"
#include "engines/local/supervisor.hpp"
#include "runs/control.hpp"
#include "runs/observe.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

Exit status(const Arguments& arguments, Console& console) {
  Engines engines(console);
  const Run run = run_from(arguments, engines);
  Status status = runs::observe_all({&run, 1}, engines).front();
  if (const auto cost = runs::cost_so_far(run, status)) status.details.set("cost_usd", std::round(*cost * 100) / 100);
  print_status(run, status, console);
  return exit_for(status);
}

Exit logs(const Arguments& arguments, Console& console) {
  Engines engines(console);
  const Run run = run_from(arguments, engines);
  RunView view(run, console, true, rank_from(arguments, run));
  runs::Follower follower(run, engines, view.watcher());
  if (arguments.has("--follow")) {
    const Status status = follower.follow();
    view.finish();
    print_end(run, status, console);
    return exit_for(status);
  }
  const Status status = runs::observe(run, engines);
  follower.read_logs();
  view.finish();
  if (console.json()) console.print_json(runs::report(run, status));
  return Exit::fine;
}

Status await_end(const Run& run, Engines& engines, Console& console) {
  RunView view(run, console, false);
  Status status = runs::Follower(run, engines, view.watcher()).follow();
  print_end(run, status, console);
  return status;
}

Exit wait(const Arguments& arguments, Console& console) {
  Engines engines(console);
  return exit_for(await_end(run_from(arguments, engines), engines, console));
}

Exit stop(const Arguments& arguments, Console& console) {
  Engines engines(console);
  const Run run = run_from(arguments, engines);
  runs::request_stop(run, arguments.has("--kill") ? StopMode::kill : StopMode::graceful, engines);
  if (!arguments.has("--detach"))
    return has_ended(await_end(run, engines, console).state) ? Exit::fine : Exit::outside_failure;
  print_end(run, runs::observe(run, engines), console);
  return Exit::fine;
}

Exit fetch(const Arguments& arguments, Console& console) {
  Engines engines(console);
  const Run run = run_from(arguments, engines);
  const fs::path into = *arguments.one("DIR");
  Value report = runs::report(run, runs::fetch(run, fs::absolute(into), engines));
  if (runs::is_sweep(run) && !console.json())
    console.print((into / "INDEX").string() + " has each job's model and output\n");
  for (const char* part : {"model", "output"}) {
    if (runs::is_sweep(run)) break;
    report.set(part, (fs::absolute(into) / part).lexically_normal().string());
    if (!console.json())
      console.print(fmt::format("{}{}\n", (into / part).string(), fs::is_empty(into / part) ? " (empty)" : ""));
  }
  if (console.json()) console.print_json(report);
  return Exit::fine;
}

Exit supervise(const Arguments& arguments, Console& /*console*/) {
  local::supervise(*arguments.one("FOLDER"), static_cast<int>(parse_integer(*arguments.one("LOCK")).value_or(-1)));
  return Exit::fine;
}

}  // namespace

Run run_from(const Arguments& arguments, Engines& engines) {
  const job::Origin target{.file = Value::map(), .on = arguments.one("--on"), .overrides = arguments.all("OVERRIDE")};
  return runs::locate(*arguments.one("RUN"), target, engines);
}

std::optional<int> rank_from(const Arguments& arguments, const Run& run) {
  const auto given = arguments.one("--node");
  if (!given) return std::nullopt;
  const auto count = static_cast<int>(run.plan()["node"]["count"].integer());
  const Strings hosts = node::algo_hosts(count);
  const auto rank = parse_integer(*given).value_or(std::ranges::find(hosts, *given) - hosts.begin());
  if (rank >= 0 && rank < count) return static_cast<int>(rank);
  throw input_error("cli.usage", fmt::format("--node {}: the run has {}", *given, counted(hosts.size(), "node")),
                    fmt::format("give a rank from 0 to {}", count - 1));
}

std::vector<Parameter> run_parameters(std::vector<Parameter> own) {
  own.insert(own.begin(), {"RUN", one_required, "A run's id, the start of one, its name, or last"});
  own.push_back(
      {"OVERRIDE", many, "With --on: dotted.key=value that says where the engine is, such as region=eu-west-1"});
  own.push_back(
      {"--on", one, "Look for RUN by name on this target or back end, even if Sortie did not start it", "NAME"});
  return own;
}

std::vector<CommandSpec> run_commands() {
  return {
      {"status", "Show a run's state", "sortie status last", run_parameters(), status},
      {"logs", "Print a run's log", "sortie logs last --follow --node 0",
       run_parameters({{"--follow", nothing, "Go on until the run ends", "", "-f"},
                       {"--node", one, "Only this node's log, without labels: its rank, from 0, or algo-N", "N"}}),
       logs},
      {"wait", "Wait for a run to end", "sortie wait last && sortie fetch last results", run_parameters(), wait},
      {"stop", "Stop a run, and wait until it has", "sortie stop last",
       run_parameters({{"--kill", nothing, "Give the script no time to save"},
                       {"--detach", nothing, "Ask, and do not wait", "", "-d"}}),
       stop},
      {"fetch", "Get a run's results, as DIR/model and DIR/output", "sortie fetch last results",
       run_parameters({{"DIR", one_required, "The folder to put them in"}}), fetch},
      {"supervise", "", "", {{"FOLDER", one_required}, {"LOCK", one_required}}, supervise},
  };
}

}  // namespace sortie::cli
