#pragma once

#include <expected>
#include <memory>
#include <string>
#include <string_view>

namespace sortie::metrics {

/// A regular expression in PCRE2's dialect, with a limit on its work for one line. One thread at a time may use it.
class Pattern {
 public:
  enum class Outcome { absent, found, too_costly };
  struct Match {
    Outcome outcome = Outcome::absent;
    /// The first group that took part, or the whole match where the pattern has no group.
    std::string_view text;
  };

  /// The error says what is wrong, and where.
  static std::expected<Pattern, std::string> compile(std::string_view text);

  Pattern(Pattern&& other) noexcept;
  Pattern& operator=(Pattern&& other) noexcept;
  ~Pattern();

  [[nodiscard]] bool has_group() const;
  /// The line may hold any bytes.
  Match find_in(std::string_view line);

 private:
  struct Compiled;
  explicit Pattern(std::unique_ptr<Compiled> compiled);

  std::unique_ptr<Compiled> compiled_;
};

}  // namespace sortie::metrics
