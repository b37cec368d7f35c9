#include "core/base/base64.hpp"

#include <algorithm>
#include <array>

namespace sortie {
namespace {

constexpr const char* base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void encode_group(std::string_view three_bytes, char* four_digits) {
  const auto byte = [&](std::size_t index) -> unsigned { return static_cast<unsigned char>(three_bytes[index]); };
  const unsigned bits = byte(0) << 16U | byte(1) << 8U | byte(2);
  four_digits[0] = base64_digits[bits >> 18U];
  four_digits[1] = base64_digits[bits >> 12U & 63U];
  four_digits[2] = base64_digits[bits >> 6U & 63U];
  four_digits[3] = base64_digits[bits & 63U];
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  char* out = text.data();
  for (; bytes.size() >= 3; bytes.remove_prefix(3), out += 4) encode_group(bytes, out);
  if (bytes.empty()) return text;
  std::array<char, 3> last{};
  std::ranges::copy(bytes, last.begin());
  encode_group({last.data(), last.size()}, out);
  std::fill(out + bytes.size() + 1, out + 4, '=');
  return text;
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view alphabet = base64_digits;
  std::string bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char letter : text.substr(0, text.find_first_not_of(alphabet))) {
    bits = (bits << 6) | alphabet.find(letter);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

}  // namespace sortie
