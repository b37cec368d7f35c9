#pragma once

#include <cstddef>
#include <string>

#include "core/base/error.hpp"
#include "core/config/value.hpp"

namespace sortie::config {

inline constexpr std::size_t most_file_bytes = std::size_t{16} << 20;
inline constexpr std::size_t most_depth = 256;
inline constexpr std::size_t most_values = 1'000'000;
inline constexpr std::size_t most_text_bytes = std::size_t{64} << 20;
// libyaml visits every open bracket for each token, so many deeply bracketed values would take seconds to refuse.
inline constexpr std::size_t shallow_brackets = 16;
inline constexpr std::size_t most_deep_nodes = 50'000;

enum class Limit { file_size, nesting, reference_chain, values, text, brackets };

/// The input Error that names a limit. Its code is in the group `limit`.
Error limit_error(Limit limit, Position position = {}, std::string key = {});

/// How large a value would be with its aliases and references expanded. It is known before the value is built, so a
/// few lines that stand for gigabytes are refused at no cost.
struct Extent {
  std::size_t values = 1;
  std::size_t bytes = 0;
  std::size_t depth = 0;  ///< levels of lists and maps

  /// Counts a child of this list or map.
  void include(const Extent& child);
  /// Counts a document that is read along with this one.
  void add(const Extent& other);
  /// Throws when a limit is passed.
  void check(const Position& position) const;
};

/// References count as text: they are not expanded.
Extent extent_of(const Value& value);

}  // namespace sortie::config
