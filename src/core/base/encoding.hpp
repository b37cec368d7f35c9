#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.hpp"

// Unicode, base64 and the percent-encoding of URLs.

namespace sortie {

inline constexpr char32_t replacement_character = 0xFFFD;

/// Removes and returns the first character of a non-empty text. For invalid UTF-8, removes one byte and returns none.
std::optional<char32_t> take_character(std::string_view& text);
/// Removes and returns the leading ASCII that needs no escape between the double quotes of JSON and YAML.
std::string_view take_plain_ascii(std::string_view& text);
void append_character(std::string& text, char32_t character);
/// How many leading bytes are valid UTF-8.
std::size_t valid_utf8_size(std::string_view text);
inline bool is_utf8(std::string_view text) { return valid_utf8_size(text) == text.size(); }

/// A file's bytes as UTF-8, with LF line ends and no byte order mark. They are UTF-8 unless the mark says UTF-16.
/// Invalid input stays invalid, for the caller to report.
std::string normalised_text(std::string bytes);

/// With padding, on one line.
std::string to_base64(std::string_view bytes);
/// Empty when the text is not base64.
std::string from_base64(std::string_view text);

/// Percent-encodes all but letters, digits, `-._~` and the characters of `keep`, as SigV4 requires.
std::string url_escape(std::string_view text, std::string_view keep = {});
/// Decodes each `%XX`. Any other `%` stays.
std::string percent_decoded(std::string_view text);
/// `a=1&b=2`, escaped.
std::string query_string(const Named<std::string>& parameters);

}  // namespace sortie
