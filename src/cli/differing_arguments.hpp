#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/text.hpp"

namespace sortie::cli {

struct CommandLine {
  std::string program;
  Strings options;
};

/// Arguments with each flag joined to its values: `--lr 0.1`, `--amp`, `model.depth=4`.
Strings options_among(std::span<const std::string> arguments);

/// For each line, the places of the options that not all lines of its program have. Those that other lines have with
/// another value come first.
std::vector<std::vector<std::size_t>> differing_options(std::span<const CommandLine> lines);

}  // namespace sortie::cli
