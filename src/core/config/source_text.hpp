#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/config/value.hpp"

namespace sortie::config {

/// Text to be parsed: a whole source, or the value of an override, which starts inside its first line.
struct SourceText {
  std::shared_ptr<const Source> source;  ///< null for generated text, whose values get no positions
  std::string_view text;
  int indent = 0;  ///< characters of the source before `text`

  /// From a line and column of `text`, which count from 1.
  [[nodiscard]] Position position(int line, int column, int width) const;
  /// Of the character at a byte of `text`.
  [[nodiscard]] Position position_at(std::size_t offset) const;
};

/// JSON when it is valid JSON, else YAML. Null when it holds no value. A mistake is an input Error.
Value parse_source_text(const SourceText& input);

/// For a key that a map has twice. `key` is dotted.
Error duplicate_key_error(std::string key, const Position& first, Position second);

/// An input Error at the first byte that is NUL or not UTF-8.
void require_utf8(const SourceText& input);

/// Reads JSON that the user wrote, with positions and spellings. Empty when the text is not JSON; a duplicate key or a
/// passed limit is an input Error.
std::optional<Value> read_json(const SourceText& input);

/// Reads one YAML document, with scalars typed and aliases and merge keys expanded. Null when it is empty. A mistake is
/// an input Error.
Value read_yaml(const SourceText& input);

}  // namespace sortie::config
