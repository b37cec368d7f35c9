#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sortie::config {

inline constexpr char32_t replacement_character = 0xFFFD;

/// Removes the first character of a text that is not empty. Where that is not UTF-8, it removes one byte and gives
/// none.
std::optional<char32_t> take_character(std::string_view& text);
void append_character(std::string& text, char32_t character);
bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// A file's bytes without a byte order mark, with UTF-16 turned into UTF-8 and each line ending in LF. Bytes that make
/// no sense stay invalid, for the caller to report.
std::string normalised_text(std::string bytes);

/// Takes off the front all that JSON and YAML write between double quotes as it is.
std::string_view take_plain_ascii(std::string_view& text);

}  // namespace sortie::config
