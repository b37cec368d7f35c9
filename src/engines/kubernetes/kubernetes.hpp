#pragma once

#include "engines/engine.hpp"

namespace sortie::kubernetes {

BackendKind backend_kind();

}  // namespace sortie::kubernetes
