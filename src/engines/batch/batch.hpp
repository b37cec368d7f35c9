#pragma once

#include "engines/engine.hpp"

namespace sortie::batch {

EngineInfo engine_info();

}  // namespace sortie::batch
