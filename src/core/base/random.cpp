#include "core/base/random.hpp"

#include <sys/random.h>

#include <cstdint>
#include <string_view>

#include "core/base/error.hpp"

namespace sortie {
namespace {

void fill_randomly(void* bytes, std::size_t count) {
  if (getentropy(bytes, count) != 0) throw system_error("read", "the kernel's random numbers");
}

}  // namespace

std::string random_word(std::size_t length) {
  // Crockford's alphabet: no letter that is misread as another.
  constexpr std::string_view alphabet = "0123456789abcdefghjkmnpqrstvwxyz";
  std::string word(length, '\0');
  fill_randomly(word.data(), length);
  for (char& c : word) c = alphabet[static_cast<unsigned char>(c) % alphabet.size()];
  return word;
}

double random_fraction() {
  std::uint32_t bits = 0;
  fill_randomly(&bits, sizeof bits);
  return bits / 4294967296.0;
}

}  // namespace sortie
