#pragma once

#include "engines/engine.hpp"

namespace sortie::batch {

BackendKind backend_kind();

}  // namespace sortie::batch
