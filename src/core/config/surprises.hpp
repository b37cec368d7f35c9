#pragma once

#include <string_view>

#include "core/config/value.hpp"

namespace sortie::config {

/// Warns of each value at or below `key` that YAML has changed without a word, so that a script would get something
/// else than was written: `017`, `1.10`, `12:30:00`, `no`, `"C:\new"`. Other spellings of the same thing pass: `1e-3`,
/// `0.10`, `1_000`, `0x10`, `true`.
void warn_of_changed_scalars(const Value& value, std::string_view key, Findings& findings);

}  // namespace sortie::config
