#include "core/catalog/table.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace sortie::catalog {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const auto piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), piece.size() + 1));
  return piece;
}

}  // namespace

Table::Table(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    auto line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty() || line.starts_with('#')) continue;
    const auto count = static_cast<std::size_t>(std::ranges::count(line, '\t')) + 1;
    if (width == 0) width = count;
    if (count != width) throw std::logic_error("a table has a ragged row: " + std::string(line));
    for (std::size_t i = 0; i < width; ++i) cells_.push_back(take_until(line, '\t'));
  }
  const std::span<const std::string_view> all(cells_);
  for (std::size_t start = width; start < all.size(); start += width) {
    Row& row = rows_.emplace_back();
    row.columns_ = all.first(width);
    row.cells_ = all.subspan(start, width);
  }
}

const Table::Row* Table::find(std::string_view column, std::string_view cell) const {
  const auto found = std::ranges::find_if(rows_, [&](const Row& row) { return row[column] == cell; });
  return found == rows_.end() ? nullptr : &*found;
}

std::string_view Table::Row::operator[](std::string_view column) const {
  const auto found = std::ranges::find(columns_, column);
  if (found == columns_.end()) throw std::logic_error("a table has no column " + std::string(column));
  const auto cell = cells_[static_cast<std::size_t>(found - columns_.begin())];
  return cell == "-" ? std::string_view() : cell;
}

Strings Table::Row::list(std::string_view column) const { return split((*this)[column], ','); }

std::optional<std::int64_t> Table::Row::integer(std::string_view column) const {
  return parse_integer((*this)[column]);
}

std::optional<double> Table::Row::number(std::string_view column) const {
  const auto cell = (*this)[column];
  double value = 0;
  if (std::from_chars(cell.begin(), cell.end(), value).ec != std::errc()) return std::nullopt;
  return value;
}

}  // namespace sortie::catalog
