#include "engines/kubernetes/visits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engines/kubernetes/internal.hpp"

namespace sortie::kubernetes {
namespace {

Error without_runner(const SavedPlan& saved) {
  const Strings words = saved.kubectl.command({"exec", "-it", "POD", "--", "sh"}).argv;
  return input_error("inside.no-runner", "Sortie's runner did not start the script in these pods",
                     fmt::format("open a shell with `{}`", shell_words(words)));
}

/// It may stand behind `setup`, or within a shell's line.
bool starts_runner(const Value& container) {
  return std::ranges::any_of(container["command"].texts(),
                             [](const std::string& word) { return word.contains(node::runner_name); });
}

}  // namespace

std::optional<Error> refusal_of_visits(const RunRef& run) {
  const auto saved = SavedPlan::of(run);
  return saved.is_adopted() ? std::optional(without_runner(saved)) : std::nullopt;
}

std::vector<Command> commands_for(const RunRef& run, const Visit& visit) {
  const auto saved = SavedPlan::of(run);
  const Snapshot seen = look_at({&run, 1}).front();
  std::vector<Command> commands;
  for (const auto& [rank, pod] : current_pods(seen)) {
    const Value& container = training_container_in((*pod)["spec"]);
    if (!starts_runner(container)) throw without_runner(saved);
    if (visit.node.value_or(rank) != rank || !containers_of(*pod).back()["state"].contains("running")) continue;
    Strings words{"exec", (*pod)["metadata"]["name"].text(), "--container=" + container["name"].text()};
    words.append_range(engines::stream_options(visit));
    words.emplace_back("--");
    words.append_range(engines::words_on_node(fs::path(node::container_root) / "output", visit));
    commands.push_back(saved.kubectl.command(words));
  }
  return commands;
}

}  // namespace sortie::kubernetes
