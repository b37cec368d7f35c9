#pragma once

#include <optional>
#include <string>

#include "image/engine.hpp"

namespace sortie::image {

/// Names all that this machine puts into a build: the files that the engine is sent, with their permissions, the
/// Dockerfile and the arguments. Times and owners do not count, so a colleague's checkout gives the same.
std::string digest_of_inputs(const Engine& engine, const Build& build);

}  // namespace sortie::image
