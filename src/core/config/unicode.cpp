#include "core/config/unicode.hpp"

#include <array>
#include <bit>

#include "core/base/text.hpp"
#include "core/config/byte_set.hpp"

namespace sortie::config {
namespace {

bool is_surrogate(char32_t unit) { return unit >= 0xD800 && unit <= 0xDFFF; }

// Without a byte order mark, YAML tells UTF-16 by the zero half of its first character, which must be ASCII.
std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return std::endian::little;
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return std::endian::big;
  return std::nullopt;
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0xDC00;  // half a unit is as invalid as half a pair
    const char32_t first = static_cast<unsigned char>(bytes[at]);
    const char32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return order == std::endian::little ? second << 8 | first : first << 8 | second;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t character = unit_at(at);
    if ((character & 0xFC00) == 0xD800 && at + 3 < bytes.size() && (unit_at(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      character = 0x10000 + ((character & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
    }
    append_character(text, character);
  }
  return text;
}

void unify_line_ends(std::string& text) {
  if (!text.contains('\r')) return;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
}

}  // namespace

std::optional<char32_t> take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const auto following = static_cast<std::size_t>(std::countl_one(lead) - 1);
  if (following < 1 || following > 3 || text.size() < following) return std::nullopt;
  char32_t character = lead & (0x3FU >> following);
  for (const char byte : text.substr(0, following)) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    character = character << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 4> least{0, 0x80, 0x800, 0x10000};
  if (character < least.at(following) || character > 0x10FFFF || is_surrogate(character)) return std::nullopt;
  text.remove_prefix(following);
  return character;
}

std::string_view take_plain_ascii(std::string_view& text) {
  static constexpr ByteSet needs_no_escape = ByteSet::printable_but("\"\\");
  const auto plain = needs_no_escape.start_of(text);
  text.remove_prefix(plain.size());
  return plain;
}

void append_character(std::string& text, char32_t character) {
  const unsigned following = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> lead{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead.at(following) | character >> (6 * following));
  for (unsigned left = following; left > 0; --left) {
    text += static_cast<char>(0x80 | (character >> (6 * (left - 1)) & 0x3F));
  }
}

bool is_ascii(std::string_view text) {
  // Without an early way out, the compiler takes many bytes at a time.
  unsigned char bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

std::string normalised_text(std::string bytes) {
  if (const auto order = utf16_order(bytes)) bytes = from_utf16(bytes, *order);
  if (bytes.starts_with("\uFEFF")) bytes.erase(0, 3);
  unify_line_ends(bytes);
  // Files that were joined keep their marks, and libyaml would take one for an indent.
  if (bytes.contains("\uFEFF")) bytes = replace_all(bytes, "\n\uFEFF", "\n");
  return bytes;
}

}  // namespace sortie::config
