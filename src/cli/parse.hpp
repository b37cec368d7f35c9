#pragma once

#include <span>
#include <string>
#include <variant>

#include "cli/command.hpp"

namespace sortie::cli {

/// A parameter of this name takes all the words after `--`, whatever they look like.
inline constexpr const char* trailing_words = "-- WORDS";

struct Invocation {
  const CommandSpec* command = nullptr;
  Arguments arguments;
};

struct Help {
  std::string text;
};

struct Version {
  std::string number;
};

/// `words` leaves out the program's name. Bad usage is an input Error.
std::variant<Invocation, Help, Version> parse(std::span<const CommandSpec> commands, Strings words);

}  // namespace sortie::cli
