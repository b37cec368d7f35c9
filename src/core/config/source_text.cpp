#include "core/config/source_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/encoding.hpp"
#include "core/base/text.hpp"

namespace sortie::config {

void require_utf8(const SourceText& input) {
  const std::size_t at = std::min(valid_utf8_size(input.text), input.text.find('\0'));
  if (at == input.text.size()) return;
  const auto byte = static_cast<unsigned char>(input.text[at]);
  throw input_error({.code = "config.encoding",
                     .message = fmt::format("the byte 0x{:02X} is not UTF-8 text: this looks like {}", byte,
                                            byte == 0 ? "a binary file" : "Windows-1252 or Latin-1"),
                     .hint = "save the file as UTF-8",
                     .position = input.position_at(at)});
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

Value parse_source_text(const SourceText& input) {
  require_utf8(input);
  if (auto json = read_json(input)) return std::move(*json);
  return read_yaml(input);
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
