#include "core/config/source_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/config/json_reader.hpp"
#include "core/config/unicode.hpp"
#include "core/config/yaml_reader.hpp"

namespace sortie::config {

void require_utf8(const SourceText& passage) {
  const std::string_view text = passage.text;
  if (is_ascii(text) && !text.contains('\0')) return;
  for (std::size_t at = 0; at < text.size();) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte > 0 && byte < 0x80) {
      ++at;
      continue;
    }
    std::string_view rest = text.substr(at);
    if (take_character(rest).value_or(0) == 0) {
      throw input_error({.code = "config.encoding",
                         .message = fmt::format("the byte 0x{:02X} is not UTF-8 text: this looks like {}", byte,
                                                byte == 0 ? "a binary file" : "Windows-1252 or Latin-1"),
                         .hint = "save the file as UTF-8",
                         .position = passage.position_at(at)});
    }
    at = text.size() - rest.size();
  }
}

Position SourceText::position(int line, int column, int width) const {
  if (!source) return {};
  return {.source = source, .line = line, .column = line == 1 ? column + indent : column, .width = width};
}

Position SourceText::position_at(std::size_t offset) const {
  const auto before = text.substr(0, offset);
  const auto line = before.substr(before.rfind('\n') + 1);
  return position(static_cast<int>(std::ranges::count(before, '\n')) + 1, static_cast<int>(character_count(line)) + 1,
                  1);
}

Value parse_source_text(const SourceText& passage) {
  require_utf8(passage);
  if (auto json = read_json(passage)) return std::move(*json);
  return read_yaml(passage);
}

Error duplicate_key_error(std::string key, const Position& first, Position second) {
  return input_error(
      {.code = "config.duplicate-key",
       .key = std::move(key),
       .message = first.source ? fmt::format("this key is already set on line {}", first.line) : "a key is set twice",
       .hint = "keep one of the two",
       .position = std::move(second)});
}

}  // namespace sortie::config
