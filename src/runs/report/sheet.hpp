#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runs/report/account.hpp"
#include "runs/report/html.hpp"

namespace sortie::report {

/// An account, with what the parts of its page must agree on: ranks, colours and wording.
struct Sheet {
  explicit Sheet(const Account& whole);

  const Account& account;
  std::vector<Ranked> ranked;
  metrics::Objective objective;
  Strings varied;  ///< the keys

  /// The first of the ranking, and those that tie with it.
  [[nodiscard]] std::span<const Ranked> winners() const { return std::span(ranked).first(winner_count_); }
  [[nodiscard]] bool is_best(const JobAccount& job) const;
  /// The job's classes in page.css.
  [[nodiscard]] std::string style_of(const JobAccount& job) const;
  /// `lowest last loss`.
  [[nodiscard]] std::string aim() const;
  /// `last loss`, or `lowest loss` where the best reading counts.
  [[nodiscard]] std::string score_name() const;
  [[nodiscard]] std::optional<Milliseconds> time_taken(const Status& status) const;

 private:
  std::size_t winner_count_ = 0;
  Strings colours_;
};

/// The class of the colour in that place. Past the last colour it is `plain`.
std::string colour_at(std::size_t place);

std::string dollars(double amount);
std::string length_text(Milliseconds length);
std::string date_text(Time time);
double in_seconds(Milliseconds length);
/// With all its digits. Empty unless it is finite.
std::string exact_text(std::optional<double> number);
/// As JSON, where what is not finite is a text such as `"nan"`.
std::string json_number(double number);
/// `lr` for `hyperparameters.lr`.
std::string short_key(const std::string& key);
/// `lr=0.1` for each key.
Strings pairs_of(const Value& varied);
std::string label_of(const JobAccount& job);
std::string state_text(const Status& status);
void write_state(Html& html, const Status& status);

}  // namespace sortie::report
