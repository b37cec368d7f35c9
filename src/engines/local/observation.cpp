#include <algorithm>

#include "core/base/files.hpp"
#include "core/config/json.hpp"
#include "engines/diagnosis.hpp"
#include "engines/local/layout.hpp"
#include "engines/local/supervisor.hpp"
#include "engines/log_files.hpp"
#include "engines/node_results.hpp"
#include "engines/usage.hpp"

namespace sortie::local {
namespace {

/// The status of a run whose supervisor has died. That signals the nodes to stop, but they may have finished first.
Status without_supervisor(const RunRef& run, const Layout& layout, const std::optional<Value>& claim) {
  const auto unseen = claim ? unseen_from_here("supervisor", (*claim)["host"].text(), layout.claim()) : std::nullopt;
  if (unseen) return *unseen;
  // Until the supervisor has claimed the run, only its launcher's machine is known.
  if (auto starting = claim || fs::exists(layout.nodes_lock()) ? std::nullopt : unseen_launcher(run.folder))
    return std::move(*starting);
  if (FileLock::is_held(layout.nodes_lock())) {
    return {.state = State::running, .reason = "its supervisor has died, and its nodes are stopping"};
  }
  const Strings hosts = node::algo_hosts(static_cast<int>(run.plan()["node"]["count"].integer()));
  std::vector<Value> results;
  for (const auto& host : hosts) {
    if (auto result = config::read_json_file(layout.result(host)); result && result->contains("outcome"))
      results.push_back(std::move(*result));
  }
  Status status = engines::status_of_results(results);
  status.usage = engines::usage_of(results);
  if (status.state == State::failed || (status.state == State::succeeded && results.size() == hosts.size()))
    return status;
  if (fs::exists(layout.outcome())) throw damage_to(layout.outcome());
  if (std::error_code gone; fs::space(run.folder, gone).available == 0) {
    const Error full = system_error("write to", run.folder.native(), ENOSPC);
    return {
        .state = State::failed, .reason = full.what() + ("\n" + full.findings().front().hint), .outside_failure = true};
  }
  // A supervisor that failed has left the error in its log.
  if (const std::string said = read_range(layout.supervisor_log(), 0, 2000); !trim(said).empty())
    return {
        .state = State::failed, .reason = "its supervisor failed: " + std::string(trim(said)), .outside_failure = true};
  return {.state = State::failed,
          .reason = "its supervisor was killed, or the machine restarted, before the job had finished"};
}

}  // namespace

Status status_of(const RunRef& run) {
  const Layout layout{run.folder};
  // In this order: the supervisor writes the outcome before it lets go of the lock.
  const bool supervised = FileLock::is_held(layout.supervisor_lock());
  if (Status outcome = status_from(config::read_json_file(layout.outcome()).value_or(Value()));
      has_ended(outcome.state))
    return outcome;
  const auto claim = config::read_json_file(layout.claim());
  Status status =
      supervised ? Status{.state = claim ? State::running : State::starting} : without_supervisor(run, layout, claim);
  if (claim) status.started = time_from_seconds((*claim)["started"].number());
  if (supervised && fs::exists(layout.stop_request())) status.reason = "stopping";
  std::error_code none_yet;
  for (const auto& node : fs::directory_iterator(layout.node(""), none_yet))
    engines::add_watch_state(status,
                             config::read_json_file(layout.watch_state(node.path().filename())).value_or(Value()));
  return status;
}

LogPage read_logs(const RunRef& run, int node_count, const LogQuery& query) {
  const fs::path folder = Layout{run.folder}.log("").parent_path();
  return engines::read_log_files(folder, node::algo_hosts(node_count), query.cursor, query.rank, query.tail);
}

}  // namespace sortie::local
