#pragma once

#include <cstddef>
#include <string_view>

namespace sortie::catalog {

inline constexpr std::size_t account_digits = 12;

/// What a plan shows for an AWS account that it does not know.
inline constexpr std::string_view unknown_account = "<account>";

constexpr bool is_account(std::string_view text) {
  return text.size() == account_digits && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace sortie::catalog
