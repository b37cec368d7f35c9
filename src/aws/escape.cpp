#include "aws/escape.hpp"

#include <fmt/format.h>

#include <charconv>

namespace sortie::aws {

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

std::string url_unescape(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (text[i] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end()) {
      plain += static_cast<char>(byte);
      i += 2;
    } else {
      plain += text[i] == '+' ? ' ' : text[i];
    }
  }
  return plain;
}

std::string query_string(const Named<std::string>& parameters) {
  Strings pairs;
  for (const auto& [name, value] : parameters) pairs.push_back(url_escape(name) + "=" + url_escape(value));
  return join(pairs, "&");
}

}  // namespace sortie::aws
