#include "core/base/percent.hpp"

#include <charconv>

namespace sortie {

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

}  // namespace sortie
