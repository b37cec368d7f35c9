#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"

namespace sortie::catalog {

/// One of our own tab-separated data files: `#` comments, a line of column names, then rows. It points into the text,
/// which must outlive it. A ragged row or an unknown column is our mistake, and a std::logic_error.
class Table {
 public:
  /// A cell that holds `-` reads as empty.
  class Row {
   public:
    std::string_view operator[](std::string_view column) const;
    /// Split at commas.
    [[nodiscard]] Strings list(std::string_view column) const;
    [[nodiscard]] std::optional<std::int64_t> integer(std::string_view column) const;
    [[nodiscard]] std::optional<double> number(std::string_view column) const;

   private:
    friend Table;
    std::span<const std::string_view> columns_;
    std::span<const std::string_view> cells_;
  };

  explicit Table(std::string_view text);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  /// The first row with that cell, or null.
  [[nodiscard]] const Row* find(std::string_view column, std::string_view cell) const;

 private:
  std::vector<std::string_view> cells_;
  std::vector<Row> rows_;
};

// The files in data/, embedded at build time.
std::string_view images_tsv();
std::string_view instances_tsv();
std::string_view limits_tsv();
std::string_view partitions_tsv();
std::string_view registries_tsv();
std::string_view without_debugger_tsv();

}  // namespace sortie::catalog
