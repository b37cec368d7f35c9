#pragma once

#include "backend/backend.hpp"

namespace sortie::kubernetes {

BackendKind backend_kind();

}  // namespace sortie::kubernetes
