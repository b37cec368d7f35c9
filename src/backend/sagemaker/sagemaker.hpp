#pragma once

#include "backend/backend.hpp"

namespace sortie::sagemaker {

BackendKind backend_kind();

}  // namespace sortie::sagemaker
