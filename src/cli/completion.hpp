#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace sortie::cli {

/// What may stand in place of the last word of a line, or of the part after its last `=`.
struct Completion {
  /// The shell lists paths itself, because it knows how to quote them.
  enum class Paths { none, files, folders };

  Paths paths = Paths::none;
  /// Each with its description. They need no quoting, and one that ends in `=` or `.` is not a whole word yet.
  Named<std::string> words;
};

/// `line` is a command line up to the cursor, with the program's name. It reads files, but asks no engine.
Completion complete(std::span<const CommandSpec> commands, std::string_view line);

}  // namespace sortie::cli
