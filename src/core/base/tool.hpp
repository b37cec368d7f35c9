#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/process.hpp"

namespace sortie {

/// How to talk to an outside tool such as git, docker or sbatch.
struct ToolOptions {
  Seconds timeout{60};
  std::string input;    ///< its standard input
  fs::path input_file;  ///< in place of `input`
  /// Takes standard output as it comes, in place of `ToolResult::out`.
  std::function<void(std::string_view)> on_output;
  /// Sees standard error as it comes.
  std::function<void(std::string_view)> on_errors;
};

struct ToolResult {
  int exit_code = 0;
  std::string out;
  std::string err;
};

/// Runs a tool to its end, whatever its exit code. Past the timeout it is killed, and the outside Error has the code
/// `system.timeout`. Ctrl-C ends it too.
ToolResult run_tool(const Command& command, const ToolOptions& options = {});

/// The outside Error for a tool that failed, with the tool's own words.
Error tool_error(const Command& command, const ToolResult& result, std::string hint = {});

/// The standard output of a tool that must succeed.
std::string tool_output(const Command& command, const ToolOptions& options = {});

}  // namespace sortie
