#pragma once

#include "engines/engine.hpp"

namespace sortie::local {

/// Nodes as processes or containers on this machine, watched by one `sortie supervise` process.
EngineInfo engine_info();

}  // namespace sortie::local
