#pragma once

#include "engines/engine.hpp"

namespace sortie::sagemaker {

EngineInfo engine_info();

}  // namespace sortie::sagemaker
