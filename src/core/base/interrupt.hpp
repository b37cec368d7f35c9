#pragma once

#include "core/base/time.hpp"

namespace sortie {

/// From now on Ctrl-C is noted, not fatal, so that work can end at a safe point. For the program's `main` alone.
void catch_interrupts();

/// Throws an Error of the kind `interrupted` while a Ctrl-C is pending. Long loops call this.
void throw_if_interrupted();
/// Forgets one pending Ctrl-C, once it has been acted on.
void acknowledge_interrupt();

/// Sleeps, but throws as soon as Ctrl-C is pending.
void pause_for(Milliseconds duration);

}  // namespace sortie
