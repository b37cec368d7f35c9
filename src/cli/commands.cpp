#include "cli/catalog_commands.hpp"
#include "cli/command.hpp"
#include "cli/deploy_commands.hpp"
#include "cli/doctor_command.hpp"
#include "cli/file_commands.hpp"
#include "cli/group_commands.hpp"
#include "cli/hyperpod_command.hpp"
#include "cli/job_commands.hpp"
#include "cli/metric_commands.hpp"
#include "cli/recipe_commands.hpp"
#include "cli/run_commands.hpp"
#include "cli/sdk_commands.hpp"
#include "cli/shell_commands.hpp"
#include "cli/store_commands.hpp"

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
