#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "core/config/source_text.hpp"

struct yaml_parser_s;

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
/// to stay within the limits when they are.
using YamlNodes = std::deque<YamlNode>;

/// Parses with libyaml, and checks tags, anchors and limits before any Value is built. A mistake is an input Error.
YamlNodes scan_yaml(const SourceText& input);

/// The input Error for a failed parser: the likely cause and a fix where one is known, else libyaml's own message.
Error syntax_error(const SourceText& input, const yaml_parser_s& parser);

/// Throws for an unquoted scalar that YAML accepts but that a word processor has altered: curly quotes used as quotes,
/// non-breaking spaces used as syntax, invisible characters, a dash for a hyphen. Also for a `//` comment.
void refuse_lookalikes(std::string_view plain, bool is_whole_document, const Position& position);

Error container_key_error(Position position);

}  // namespace sortie::config
