#pragma once

#include "core/config/source_text.hpp"
#include "core/config/yaml_nodes.hpp"

namespace sortie::config {

/// Any YAML, by way of libyaml. A mistake is an input Error.
YamlNodes scan_yaml(const SourceText& passage);

}  // namespace sortie::config
