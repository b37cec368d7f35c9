#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace sortie::config {

/// A set of bytes that answers without a search, for loops that see every byte of a file.
class ByteSet {
 public:
  consteval explicit ByteSet(std::string_view bytes) {
    for (const char c : bytes) has_.at(static_cast<unsigned char>(c)) = true;
  }

  static consteval ByteSet alnum_and(std::string_view bytes) {
    return ByteSet(bytes).with_range('0', '9').with_range('A', 'Z').with_range('a', 'z');
  }

  /// Printable ASCII and the space, less these.
  static consteval ByteSet printable_but(std::string_view bytes) {
    ByteSet set = ByteSet("").with_range(' ', '~');
    for (const char c : bytes) set.has_.at(static_cast<unsigned char>(c)) = false;
    return set;
  }

  [[nodiscard]] bool has(char c) const { return has_[static_cast<unsigned char>(c)]; }

  /// The longest start of `text` that is made of these bytes.
  [[nodiscard]] std::string_view start_of(std::string_view text) const {
    return {text.begin(), std::ranges::find_if_not(text, [this](char c) { return has(c); })};
  }

 private:
  [[nodiscard]] consteval ByteSet with_range(unsigned char first, unsigned char last) const {
    ByteSet set = *this;
    for (std::size_t byte = first; byte <= last; ++byte) set.has_.at(byte) = true;
    return set;
  }

  std::array<bool, 256> has_{};
};

}  // namespace sortie::config
