#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/base/text.hpp"

namespace sortie::job {

/// The start of a command that runs a Python script or module.
struct PythonCommand {
  std::string interpreter;       ///< empty for a plain `python` or `python3`, which mean the job's own
  Named<std::string> variables;  ///< that do what the interpreter's options do, and reach every rank
  std::string target;            ///< the script or the module
  bool is_module = false;
  std::size_t word_count = 0;  ///< the words after these are the target's arguments
};

/// Empty for any other command, and for one with an option that no variable stands for, such as `python -c`.
std::optional<PythonCommand> python_command(std::span<const std::string> words);

}  // namespace sortie::job
