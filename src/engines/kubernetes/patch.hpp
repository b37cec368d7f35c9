#pragma once

#include "core/config/value.hpp"

namespace sortie::kubernetes {

/// Maps merge key by key and null removes a key. Lists whose items all have a `name` merge by it, so that a patch can
/// reach one container. Anything else is replaced.
void apply_patch(Value& target, const Value& patch);

/// The map without its entries that are null, or an empty list or map.
Value without_blanks(Value map);

}  // namespace sortie::kubernetes
