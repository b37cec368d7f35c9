#pragma once

#include "config/passage.hpp"
#include "config/yaml_nodes.hpp"

namespace sortie::config {

/// Any YAML, by way of libyaml. A mistake is an input Error.
YamlNodes scan_yaml(const Passage& passage);

}  // namespace sortie::config
