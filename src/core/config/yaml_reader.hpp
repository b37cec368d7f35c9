#pragma once

#include "core/config/source_text.hpp"

namespace sortie::config {

/// Reads one YAML document, with scalars typed and aliases and merge keys expanded. Null when it is empty. A mistake is
/// an input Error.
Value read_yaml(const SourceText& passage);

}  // namespace sortie::config
