#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "config/passage.hpp"

namespace sortie::config {

/// A scalar, alias, list or map as it was written. A container's children follow it, keys and values in turn.
struct YamlNode {
  enum class Kind : std::uint8_t { scalar, alias, list, map };
  /// `none` is an unquoted scalar without a tag, whose text decides its type.
  enum class Tag : std::uint8_t { none, text, integer, real, boolean, null, merge };

  std::string text;
  Kind kind = Kind::scalar;
  Tag tag = Tag::none;
  int line = 0;
  int column = 0;
  int width = 0;
  std::uint32_t end = 0;     ///< the first node that is not inside this one
  std::uint32_t target = 0;  ///< an alias's
};

/// The nodes of the one document, root first; none when it is empty. Aliases are not expanded, but the result is known
/// to stay within the limits when they are. A mistake is an input Error.
std::deque<YamlNode> scan_yaml(const Passage& passage);

}  // namespace sortie::config
