#pragma once

#include "core/base/process.hpp"

namespace sortie {

/// Starts a command that may outlive us, with its output in `log`. `lock` is the one further descriptor that it gets.
void spawn_in_background(const Command& command, const Descriptor& log, int lock);

}  // namespace sortie
