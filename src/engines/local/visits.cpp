#include "core/config/json.hpp"
#include "engines/local/internal.hpp"

namespace sortie::local {

std::vector<Command> commands_for(const RunRef& run, const Visit& visit) {
  const Layout layout{run.folder};
  const Value claim = config::read_json_file(layout.claim()).value_or(Value());
  if (unseen_from_here("supervisor", claim["host"].text(), layout.claim())) {
    throw input_error("inside.elsewhere", "the run is on the machine " + claim["host"].text(),
                      "give this command there");
  }
  const auto containers = SavedPlan::of(run.plan()).containers;
  Strings hosts = node::algo_hosts(from_stored<JobHandle>(run.handle).nodes);
  if (visit.node) hosts = {hosts.at(static_cast<std::size_t>(*visit.node))};
  std::vector<Command> commands;
  for (const auto& host : hosts) {
    Strings& argv = commands.emplace_back().argv;
    if (containers) {
      argv = {containers->engine, "exec"};
      argv.append_range(engines::stream_options(visit));
      argv.push_back(containers->network + "-" + host);
    }
    const fs::path output = (containers ? fs::path(node::container_root) : layout.node(host)) / "output";
    argv.append_range(engines::words_on_node(output, visit));
  }
  return commands;
}

}  // namespace sortie::local
