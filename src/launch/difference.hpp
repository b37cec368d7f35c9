#pragma once

#include "launch/backends.hpp"

namespace sortie::launch {

/// What differs between two runs: `{keys: [{key, first, second}], files: [{path, change}], image, commit}`. `change` is
/// `added`, `removed` or `changed`; `image` and `commit` are `{first, second}`, or null when they are the same.
Value difference(const Run& first, const Run& second, Backends& backends);

}  // namespace sortie::launch
