#include "aws/escape.hpp"

#include <fmt/format.h>

#include "core/base/percent.hpp"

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

std::string url_unescape(std::string_view text) { return percent_decoded(replace_all(text, "+", " ")); }

std::string query_string(const Named<std::string>& parameters) {
  Strings pairs;
  for (const auto& [name, value] : parameters) pairs.push_back(url_escape(name) + "=" + url_escape(value));
  return join(pairs, "&");
}

}  // namespace sortie::aws
