#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "runs/metrics/mentions.hpp"

namespace sortie::metrics {

/// Finds the metrics in the lines of one log, without patterns. docs/metrics.md has the rules.
class Recogniser {
 public:
  using OnValue = std::function<void(const std::string& name, double value, std::optional<std::int64_t> step)>;

  /// `wanted` is a name to read besides the usual ones.
  explicit Recogniser(std::string wanted) : wanted_(std::move(wanted)) {}

  void read(std::string_view line, const OnValue& on_value);

 private:
  enum class Quoting { no, warning, traceback };

  bool is_quoted(std::string_view line);
  bool read_table_row(std::string_view line, const OnValue& on_value);
  void read_bar(std::string_view text, const OnValue& on_value);
  void read_wrapped_bar(std::string_view line, const OnValue& on_value);
  bool read_record(std::string_view text, const OnValue& on_value);
  void read_text(std::string_view text, const OnValue& on_value);
  [[nodiscard]] bool counts(Role role, const Mentions& line) const;

  std::string wanted_;
  Quoting quoting_ = Quoting::no;
  bool has_begun_ = false;  ///< a measure has been seen, so the script has listed its settings
  std::map<std::string, double> on_the_bar_;
  std::optional<std::string> wrapped_;  ///< after a line of a bar that may go on: a name whose value is yet to come
  std::size_t table_columns_ = 0;
  int table_rules_ = 0;
};

}  // namespace sortie::metrics
