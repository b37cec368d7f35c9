#pragma once

#include <string>

#include "core/config/value.hpp"

/// The parts of a plan's text that `show` prints too.
namespace sortie::cli {

/// The script and its arguments, from the plan's `node`.
std::string program_text(const Value& node, bool is_module);
/// Something that the engine is sent, under its heading.
std::string sent_text(const Value::Entry& sent);

}  // namespace sortie::cli
