#include "engines/slurm/resources.hpp"

#include <algorithm>
#include <array>

namespace sortie::slurm {
namespace {

/// Bounded, so that products of two cannot overflow.
std::int64_t count_in(std::string_view text, std::int64_t otherwise) {
  return std::clamp<std::int64_t>(parse_integer(text).value_or(otherwise), 0, 1'000'000);
}

/// The sum over a list of `[TYPE:]COUNT`, or of those `NAME[:TYPE][:COUNT]` in it that have this name.
std::int64_t sum_of(std::string_view list, std::string_view name = {}) {
  std::int64_t sum = 0;
  for (const auto& item : split(replace_all(replace_all(list, "gres/", ""), "=", ":"), ',')) {
    const Strings parts = split(item, ':');
    if (!parts.empty() && (name.empty() || parts.front() == name)) sum += count_in(parts.back(), 1);
  }
  return sum;
}

std::int64_t share_of_a_node(std::int64_t total, int nodes) { return (total + nodes - 1) / std::max(1, nodes); }

bool names_cpus(const Settings& settings) {
  constexpr std::array options{"cpus-per-task", "cpus-per-gpu", "mincpus"};
  const bool has_whole_nodes = settings.has_option("exclusive") && settings.option("exclusive").empty();
  return has_whole_nodes || settings.has_option("tres-per-task") ||
         std::ranges::any_of(options, [&](const char* name) { return settings.has_option(name); });
}

}  // namespace

std::int64_t tasks_per_node(const Settings& settings, int nodes) {
  const std::int64_t tasks = count_in(settings.option("ntasks"), 1);
  return count_in(settings.option("ntasks-per-node"), share_of_a_node(tasks, nodes));
}

std::int64_t gpus_per_node(const Settings& settings, int nodes) {
  const std::int64_t of_a_task =
      sum_of(settings.option("gpus-per-task")) + sum_of(settings.option("tres-per-task"), "gpu");
  const std::string layout = settings.option("extra-node-info");  // SOCKETS[:CORES[:THREADS]]
  const std::int64_t sockets =
      count_in(settings.option("sockets-per-node"), count_in(layout.substr(0, layout.find(':')), 1));
  return std::max({sum_of(settings.gpus_per_node.value_or("")) + sum_of(settings.option("gres"), "gpu"),
                   sum_of(settings.option("gpus-per-node")), share_of_a_node(sum_of(settings.option("gpus")), nodes),
                   sum_of(settings.option("gpus-per-socket")) * sockets, of_a_task * tasks_per_node(settings, nodes)});
}

std::vector<Settings::Option> options_with_tasks(const Settings& settings, int nodes) {
  auto options = settings.options;
  const auto counts_tasks = [](const auto& each) { return each.name == "ntasks" || each.name == "ntasks-per-node"; };
  const std::int64_t gpus = names_cpus(settings) ? 0 : gpus_per_node(settings, nodes);
  if (gpus > tasks_per_node(settings, nodes)) {
    std::erase_if(options, counts_tasks);
    for (auto& option : options) {
      if (option.name == "gpus-per-task") option.name = "gpus-per-node";  // A rule allows it only for a single task.
    }
  }
  if (std::ranges::none_of(options, counts_tasks))
    options.insert(options.begin(), {"", "ntasks-per-node", std::to_string(std::max<std::int64_t>(1, gpus))});
  return options;
}

}  // namespace sortie::slurm
