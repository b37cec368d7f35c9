#include "base/base64.hpp"

#include <algorithm>
#include <array>

namespace sortie {
namespace {

void encode_group(const char* three_bytes, char* four_digits) {
  constexpr const char* digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto byte = [&](int index) -> unsigned { return static_cast<unsigned char>(three_bytes[index]); };
  const unsigned bits = byte(0) << 16U | byte(1) << 8U | byte(2);
  four_digits[0] = digits[bits >> 18U];
  four_digits[1] = digits[bits >> 12U & 63U];
  four_digits[2] = digits[bits >> 6U & 63U];
  four_digits[3] = digits[bits & 63U];
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  char* out = text.data();
  for (; bytes.size() >= 3; bytes.remove_prefix(3), out += 4) encode_group(bytes.data(), out);
  if (bytes.empty()) return text;
  std::array<char, 3> last{};
  std::ranges::copy(bytes, last.begin());
  encode_group(last.data(), out);
  std::fill(out + bytes.size() + 1, out + 4, '=');
  return text;
}

}  // namespace sortie
