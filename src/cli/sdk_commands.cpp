#include "cli/sdk_commands.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "cli/console.hpp"
#include "cli/hosting_commands.hpp"
#include "config/json.hpp"
#include "sdk/operations.hpp"

namespace sortie::cli {
namespace {

Exit perform(const Arguments& arguments, Console& console) {
  const auto question = config::parse_json(read_file("/dev/stdin"));
  if (!question) throw input_error("cli.usage", "standard input is not JSON");
  if (arguments.one("OPERATION") == "deploy") take_any_end_as_ctrl_c();
  console.print_json(sdk::perform(*arguments.one("OPERATION"), *question, console));
  return Exit::fine;
}

}  // namespace

std::vector<CommandSpec> sdk_commands() {
  return {{"sdk", "", "", {{"OPERATION", Parameter::Takes::one_required}}, perform}};
}

}  // namespace sortie::cli
