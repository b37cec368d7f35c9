#pragma once

#include "core/base/progress.hpp"
#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::recipe {

/// The recipes that match every word, in any case, each as `{name, version, family, model, method, nodes, devices}`.
/// `devices` counts those of one node. What a recipe does not tell is null.
Value list_recipes(const Strings& words, Progress& progress);

}  // namespace sortie::recipe
