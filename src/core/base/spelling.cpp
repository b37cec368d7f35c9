#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/text.hpp"

namespace sortie {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  const std::string a = lower(from);
  const std::string b = lower(to);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto previous = row;
  auto before_previous = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(before_previous, previous);
    std::swap(previous, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], before_previous[j - 2] + 1);
    }
  }
  return row.back();
}

std::vector<std::string> nearest(std::string_view word, std::span<const std::string> known, std::size_t most) {
  constexpr std::size_t longest_word = 256;  // the distance is quadratic
  if (word.size() > longest_word) return {};
  const std::size_t allowed = std::max<std::size_t>(1, (word.size() + 1) / 3);
  std::vector<std::pair<std::size_t, std::string>> close;
  for (const auto& candidate : known) {
    if (candidate.size() > word.size() + allowed || word.size() > candidate.size() + allowed) continue;
    if (const auto distance = edit_distance(word, candidate); distance <= allowed)
      close.emplace_back(distance, candidate);
  }
  std::ranges::sort(close);
  std::vector<std::string> words;
  for (auto& [distance, candidate] : close) {
    if (words.size() < most) words.push_back(std::move(candidate));
  }
  return words;
}

std::string did_you_mean(std::string_view word, std::span<const std::string> known) {
  const auto close = nearest(word, known);
  return close.empty() ? "" : "did you mean " + close.front() + "?";
}

}  // namespace sortie
