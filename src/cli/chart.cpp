#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/console.hpp"
#include "cli/metric_text.hpp"
#include "core/base/encoding.hpp"

namespace sortie::cli {
namespace {

/// Which of `steps` a value is nearest to. It works on halves, since the difference of two doubles can overflow.
int step_of(double value, double low, double high, int steps) {
  const double span = (high / 2) - (low / 2);
  return static_cast<int>(std::lround((span > 0 ? ((value / 2) - (low / 2)) / span : 0.5) * (steps - 1)));
}

/// Each character holds two dots across and four down.
class Dots {
 public:
  Dots(std::size_t columns, std::size_t rows) : rows_(rows, std::u32string(columns, blank)) {}

  void join(int from_x, int from_y, int x, int y) {
    const int steps = std::max({std::abs(x - from_x), std::abs(y - from_y), 1});
    for (int step = 0; step <= steps; ++step) {
      const double part = static_cast<double>(step) / steps;
      set(static_cast<std::size_t>(std::lround(std::lerp(from_x, x, part))),
          static_cast<std::size_t>(std::lround(std::lerp(from_y, y, part))));
    }
  }

  [[nodiscard]] std::string row(std::size_t index) const {
    std::string text;
    for (const char32_t cell : rows_[index]) append_character(text, cell == blank ? U' ' : cell);
    return text.erase(text.find_last_not_of(' ') + 1);
  }

 private:
  static constexpr char32_t blank = 0x2800;

  void set(std::size_t x, std::size_t y) {
    constexpr std::array<char32_t, 8> bits{0x01, 0x08, 0x02, 0x10, 0x04, 0x20, 0x40, 0x80};
    rows_.at(y / 4).at(x / 2) |= bits.at((2 * (y % 4)) + (x % 2));
  }

  std::vector<std::u32string> rows_;
};

}  // namespace

std::string chart_of(const metrics::Curve& curve, std::size_t width) {
  constexpr int rows = 9;
  constexpr std::size_t label_width = 11;
  if (!curve.lowest || !curve.highest) return "";
  const double low = *curve.lowest;
  const double high = *curve.highest;
  const std::size_t columns = width - label_width - 2;
  Dots dots(columns, rows);
  std::optional<std::pair<int, int>> before;
  for (const auto& [place, reading] : curve.points) {
    if (!std::isfinite(reading.value)) {
      before.reset();
      continue;
    }
    const int x =
        step_of(static_cast<double>(place), 1, static_cast<double>(curve.count), static_cast<int>(2 * columns));
    const int y = (4 * rows) - 1 - step_of(reading.value, low, high, 4 * rows);
    const auto [from_x, from_y] = before.value_or(std::pair(x, y));
    dots.join(from_x, from_y, x, y);
    before = {x, y};
  }

  std::string text;
  for (std::size_t row = 0; row < rows; ++row) {
    const bool has_label = low < high ? row % (rows / 2) == 0 : row == rows / 2;
    const double value = std::lerp(high, low, static_cast<double>(row) / (rows - 1));
    text += fmt::format("{:>{}} {}{}\n", has_label ? metrics::short_number(value) : "", label_width,
                        has_label ? "┤" : "│", Console::paint(dots.row(row), Colour::cyan, Stream::out));
  }
  return text + fmt::format("{0:{1}} └{0:─<{2}}\n{0:{1}}  1{3:>{4}}\n", "", label_width, columns,
                            fmt::format("reading {}", curve.count), columns - 1);
}

std::string sparkline_of(const metrics::Curve& curve, double low, double high, std::size_t count) {
  constexpr std::size_t widest = 24;
  constexpr int heights = 8;
  const std::size_t width = std::min(widest, count);
  std::u32string bars;
  for (const auto& [place, reading] : curve.points) {
    const char32_t bar =
        std::isfinite(reading.value) ? U'▁' + static_cast<char32_t>(step_of(reading.value, low, high, heights)) : U'!';
    bars.resize(((place - 1) * width / count) + 1, bar);
    bars.back() = bar;
  }
  std::string text;
  for (const char32_t bar : bars) append_character(text, bar);
  return text;
}

}  // namespace sortie::cli
