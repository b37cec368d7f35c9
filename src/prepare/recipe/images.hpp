#pragma once

#include <optional>
#include <string>

#include "prepare/recipe/recipe.hpp"

namespace sortie::recipe {

/// The image of a row of families/ in a region; empty when none is known there.
std::optional<std::string> default_image(const Value& image, const Recipe& recipe, bool on_sagemaker,
                                         const std::string& region);

/// The image of the container that prepares a Nova pod.
std::optional<std::string> nova_init_image(const Recipe& recipe, const std::string& region);

}  // namespace sortie::recipe
