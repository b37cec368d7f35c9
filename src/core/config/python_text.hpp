#pragma once

#include <string>

#include "core/config/value.hpp"

namespace sortie::config {

/// Python's `str`: `True`, `None`, `1e-05`, `['a', 1]`; a text is itself.
std::string python_str(const Value& value);
/// Python's `repr`: as `python_str`, but a text is quoted.
std::string python_repr(const Value& value);

/// An entry's key with the type that YAML gave it, as Python would hold it.
Value typed_key(const Value::Entry& entry);

}  // namespace sortie::config
