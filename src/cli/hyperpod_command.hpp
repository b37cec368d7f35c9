#pragma once

#include "cli/command.hpp"

namespace sortie::cli {

/// Takes the place of the HyperPod launcher's `python3 main.py`.
CommandSpec hyperpod_command();

}  // namespace sortie::cli
