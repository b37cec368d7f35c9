#pragma once

#include "cli/command.hpp"

namespace sortie::cli {

CommandSpec doctor_command();

}  // namespace sortie::cli
