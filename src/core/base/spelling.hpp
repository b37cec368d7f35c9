#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sortie {

/// Insertions, deletions, changes and swaps of neighbours between two words, whatever their case.
std::size_t edit_distance(std::string_view from, std::string_view to);

/// Up to `most` of `known` that are close enough to `word` for it to be a slip, the closest first.
std::vector<std::string> nearest(std::string_view word, std::span<const std::string> known, std::size_t most = 1);

/// "did you mean X?", or empty when nothing is close.
std::string did_you_mean(std::string_view word, std::span<const std::string> known);

}  // namespace sortie
