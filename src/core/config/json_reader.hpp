#pragma once

#include <optional>

#include "core/config/source_text.hpp"

namespace sortie::config {

/// Reads JSON that the user wrote, with positions and spellings. Empty when the text is not JSON; a duplicate key or a
/// passed limit is an input Error.
std::optional<Value> read_json(const SourceText& passage);

}  // namespace sortie::config
