#pragma once

#include "engines/engine.hpp"

namespace sortie::kubernetes {

EngineInfo engine_info();

}  // namespace sortie::kubernetes
