#include "core/base/encoding.hpp"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

namespace sortie {
namespace {

/// Empty unless the bytes are valid UTF-16 after a byte order mark.
std::string from_utf16(std::string_view bytes) {
  const auto mark = simdutf::BOM::check_bom(bytes.data(), bytes.size());
  if ((mark != simdutf::UTF16_LE && mark != simdutf::UTF16_BE) || bytes.size() % 2 != 0) return {};
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), bytes.size());
  std::string text(3 * units.size(), '\0');
  text.resize(mark == simdutf::UTF16_LE ? simdutf::convert_utf16le_to_utf8(units, text)
                                        : simdutf::convert_utf16be_to_utf8(units, text));
  return text;
}

}  // namespace

std::optional<char32_t> take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = text.substr(0, std::clamp(std::countl_one(lead), 1, 4));
  std::array<char32_t, 4> decoded{lead};
  const bool valid = lead < 0x80 || simdutf::convert_utf8_to_utf32(bytes, decoded) == 1;
  text.remove_prefix(valid ? bytes.size() : 1);
  return valid ? std::optional(decoded.front()) : std::nullopt;
}

std::string_view take_plain_ascii(std::string_view& text) {
  const auto needs_escape = [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; };
  const std::string_view plain(text.begin(), std::ranges::find_if(text, needs_escape));
  text.remove_prefix(plain.size());
  return plain;
}

void append_character(std::string& text, char32_t character) {
  std::array<char, 4> bytes{};
  text.append(bytes.data(), simdutf::convert_utf32_to_utf8(&character, 1, bytes.data()));
}

std::size_t valid_utf8_size(std::string_view text) { return simdutf::validate_utf8_with_errors(text).count; }

std::string normalised_text(std::string bytes) {
  if (std::string text = from_utf16(bytes); !text.empty()) bytes = std::move(text);
  if (bytes.starts_with("\uFEFF")) bytes.erase(0, 3);
  bytes = replace_all(bytes, "\r\n", "\n");
  std::ranges::replace(bytes, '\r', '\n');
  // Concatenated files keep their byte order marks, and libyaml would read one as an indent.
  return replace_all(bytes, "\n\uFEFF", "\n");
}

std::string to_base64(std::string_view bytes) {
  std::string text(simdutf::base64_length_from_binary(bytes.size()), '\0');
  simdutf::binary_to_base64(bytes.data(), bytes.size(), text.data());
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(simdutf::maximal_binary_length_from_base64(text.data(), text.size()), '\0');
  const auto result = simdutf::base64_to_binary(text.data(), text.size(), bytes.data());
  bytes.resize(result.error == simdutf::SUCCESS ? result.count : 0);
  return bytes;
}

std::string percent_decoded(std::string_view text) {
  constexpr int hexadecimal = 16;
  std::string plain;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool escaped = text.size() >= 3 && text.front() == '%' &&
                         std::from_chars(text.data() + 1, text.data() + 3, byte, hexadecimal).ptr == text.data() + 3;
    plain += escaped ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  return plain;
}

std::string url_escape(std::string_view text, std::string_view keep) {
  std::string escaped;
  for (const char& character : text) {
    if (is_made_of_alnum({&character, 1}, "-._~") || keep.contains(character)) {
      escaped += character;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(character));
    }
  }
  return escaped;
}

std::string query_string(const Named<std::string>& parameters) {
  Strings pairs;
  for (const auto& [name, value] : parameters) pairs.push_back(url_escape(name) + "=" + url_escape(value));
  return join(pairs, "&");
}

}  // namespace sortie
