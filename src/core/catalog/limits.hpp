#pragma once

#include <cstdint>
#include <string_view>

namespace sortie::catalog {

/// Both ends are allowed.
struct Limit {
  std::int64_t least = 0;
  std::int64_t most = 0;

  [[nodiscard]] bool allows(std::int64_t amount) const { return least <= amount && amount <= most; }
};

/// A row of data/limits.tsv, such as `hyperparameters.value_length`. An unknown name is a std::logic_error.
Limit limit(std::string_view name);

}  // namespace sortie::catalog
