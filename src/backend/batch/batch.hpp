#pragma once

#include "backend/backend.hpp"

namespace sortie::batch {

BackendKind backend_kind();

}  // namespace sortie::batch
