#include "cli/commands.hpp"

#include "cli/command.hpp"

namespace sortie::cli {

std::vector<CommandSpec> all_commands() {
  std::vector<CommandSpec> commands;
  commands.append_range(job_commands());
  commands.append_range(run_commands());
  commands.append_range(metric_commands());
  commands.append_range(group_commands());
  commands.append_range(store_commands());
  commands.append_range(deploy_commands());
  commands.append_range(recipe_commands());
  commands.push_back(hyperpod_command());
  commands.append_range(catalog_commands());
  commands.append_range(file_commands());
  commands.push_back(doctor_command());
  commands.append_range(shell_commands());
  commands.append_range(sdk_commands());
  return commands;
}

}  // namespace sortie::cli
