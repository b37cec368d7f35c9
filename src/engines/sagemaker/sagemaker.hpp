#pragma once

#include "engines/engine.hpp"

namespace sortie::sagemaker {

BackendKind backend_kind();

}  // namespace sortie::sagemaker
