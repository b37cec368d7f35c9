#pragma once

#include <optional>

#include "core/config/source_text.hpp"
#include "core/config/yaml_nodes.hpp"

namespace sortie::config {

/// The nodes that `scan_yaml` would give, in a fraction of its time, for YAML as recipes write it: indented maps and
/// lists whose keys and values are ASCII without escapes, and whose quotes and brackets close on the line where they
/// open. Plain texts may be folded, and maps and lists may have anchors.
///
/// Empty for any other text, a huge one and every mistake, so libyaml alone decides what is wrong and how to say it.
std::optional<YamlNodes> scan_simple_yaml(const SourceText& passage);

}  // namespace sortie::config
