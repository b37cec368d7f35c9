#include "engines/slurm/visits.hpp"

#include <fmt/format.h>

#include "engines/slurm/internal.hpp"

namespace sortie::slurm {

std::optional<Error> refusal_of_visits(const RunRef& run) {
  const auto handle = from_stored<JobHandle>(run.handle);
  if (!handle.site.folder.empty()) return std::nullopt;
  return input_error("inside.no-runner", "Sortie's runner did not start this job's script",
                     fmt::format("open a shell with `srun --jobid={} --overlap --pty bash`", handle.id));
}

std::vector<Command> commands_for(const RunRef& run, const Visit& visit, Logins& logins) {
  const auto handle = from_stored<JobHandle>(run.handle);
  Login& login = logins.at(handle.site.host);
  if (!handle.cluster.empty() && handle.cluster != login.cluster()) {
    throw input_error("inside.elsewhere", "srun cannot join a job on another cluster",
                      "give this command on a login node of " + handle.cluster);
  }
  const int count = visit.node ? 1 : handle.nodes;
  Strings words{"visit", handle.site.folder, fmt::format("--nodes={}", count), fmt::format("--ntasks={}", count)};
  if (visit.node) words.push_back(fmt::format("--relative={}", *visit.node));
  if (visit.has_terminal) words.emplace_back("--pty");
  if (!visit.has_input) words.emplace_back("--input=none");
  // Only the node knows its name.
  words.append_range(Strings{"sh", "-c", R"sh(cd "$0/$SLURMD_NODENAME/output" 2>/dev/null; exec "$@")sh",
                             handle.site.folder / "nodes"});
  words.append_range(engines::words_on_node(".", visit));
  return {login.command_with_streams(words, visit.has_terminal)};
}

}  // namespace sortie::slurm
