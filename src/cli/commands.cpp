#include "cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/about.hpp"
#include "core/base/error.hpp"

namespace sortie::cli {
namespace {

struct Topic {
  const char* title;
  const char* commands;
};

/// The order of `--help`. A command that is not here comes last.
constexpr std::array topics{
    Topic{"every day", "run,plan,check,list,status,logs,metrics,wait,stop,fetch,show,rerun,init"},
    Topic{"inside a running job", "stacks,top,exec"},
    Topic{"more about runs", "report,diff,resume,clean"},
    Topic{"AWS", "deploy,invoke,images,instances"},
    Topic{"HyperPod recipes", "recipes list,recipes show,hyperpod"},
    Topic{"setting up", "doctor,resolve,schema,completion,manual"},
};

std::vector<CommandSpec> by_topic(std::vector<CommandSpec> commands) {
  auto unplaced = commands.begin();
  for (const auto& [title, names] : topics) {
    for (const auto& name : split(names, ',')) {
      const auto found = std::ranges::find(unplaced, commands.end(), name, &CommandSpec::name);
      if (found == commands.end()) continue;
      found->topic = title;
      std::iter_swap(unplaced++, found);
    }
  }
  return commands;
}

}  // namespace

std::vector<CommandSpec> all_commands() {
  std::vector<CommandSpec> commands{list_command(), show_command(), stop_command(), hyperpod_command(),
                                    doctor_command()};
  for (const auto more :
       {job_commands, run_commands, metric_commands, group_commands, store_commands, deploy_commands, recipe_commands,
        catalog_commands, file_commands, shell_commands, sdk_commands, inside_commands})
    commands.append_range(more());
  return by_topic(std::move(commands));
}

std::string help_overview(std::span<const CommandSpec> commands, std::string_view group) {
  std::string text = fmt::format("Sortie {}.\n\nusage: sortie {}\n", about::purpose, about::usage);
  std::string_view topic;
  for (const auto& command : commands) {
    if (command.summary.empty() || !command.name.starts_with(group)) continue;
    if (std::exchange(topic, command.topic) != command.topic) text += fmt::format("\n{}:\n", topic);
    text += fmt::format("  {:<14}{}\n", command.name, command.summary);
  }
  Strings statuses;
  for (const auto& [exit, meaning] : about::exits)
    statuses.push_back(fmt::format("{} {}", std::to_underlying(exit), meaning));
  return text + fmt::format("\nexit status: {}\n\nexample:\n  {}\n\n`sortie COMMAND --help` says more.\n",
                            join(statuses, "; "), about::example);
}

std::optional<std::size_t> count_from(const Arguments& arguments, const std::string& option) {
  const auto given = arguments.one(option);
  if (!given) return std::nullopt;
  if (const auto count = parse_integer(*given); count && *count >= 0) return static_cast<std::size_t>(*count);
  throw input_error("cli.usage", fmt::format("{} {} is not a count", option, *given),
                    "give a whole number, such as 20");
}

std::optional<Seconds> duration_from(const Arguments& arguments, const std::string& option) {
  const auto given = arguments.one(option);
  if (!given) return std::nullopt;
  if (const auto duration = parse_duration(*given)) return duration;
  throw input_error("cli.usage", fmt::format("{} {} is not a duration", option, *given), "write it as 12h or 14d");
}

}  // namespace sortie::cli
