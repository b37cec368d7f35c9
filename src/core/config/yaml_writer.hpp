#pragma once

#include <string>

#include "core/config/value.hpp"

namespace sortie::config {

enum class Interpolations {
  escape,  ///< the value is resolved: any `${` in it is plain text, and must read back as such
  keep,    ///< `${` is written as it is: for a value that is yet to be resolved, or a reader that does not interpolate
};

/// Block-style YAML that Sortie, OmegaConf and PyYAML all read back to the same value.
std::string to_yaml(const Value& value, Interpolations interpolations = Interpolations::escape);

/// Escapes each `${`, so that resolving the result gives `text` back.
std::string escape_interpolations(std::string_view text);

}  // namespace sortie::config
