#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "compat/sdk/operations.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/config/json.hpp"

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
