#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "runs/metrics/mentions.hpp"

namespace sortie::metrics {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(char c) { return is_letter(c) || is_digit(c) || (c != 0 && std::string_view("_/.-@").contains(c)); }

/// Returns whether there were any.
bool skip_any(std::string_view& text, std::string_view signs) {
  const auto count = std::min(text.find_first_not_of(signs), text.size());
  text.remove_prefix(count);
  return count > 0;
}

/// False for the start of a version, a time, a file's name, a range, a size or a progress bar.
bool ends_a_number(std::string_view after) {
  if (after.empty()) return true;
  const bool goes_on = after.size() > 1 && is_in_word(after[1]);
  if (after.front() == '.') return !goes_on;
  if (after.front() == ',' || after.front() == ':') return !goes_on || !is_digit(after[1]);
  if (after.front() == '%') return !after.starts_with("%|");
  return std::string_view(" \t\b;|()[]}'\"`").contains(after.front()) || after.starts_with("±");
}

/// Whether the word heads a list of settings, as in `Namespace(lr=0.1)` and `Config: ...`.
bool heads_settings(std::string_view word, std::string_view after) {
  constexpr std::array endings{"namespace", "config",          "configuration", "cfg",      "args",   "arguments",
                               "hparams",   "hyperparameters", "hps",           "settings", "options"};
  const bool opens_a_list = skip_any(after, " ") && after.starts_with('{');
  if (!opens_a_list && !after.starts_with('(') && !after.starts_with(':') && !after.starts_with("={")) return false;
  const std::string plain = lower(word);
  return std::ranges::any_of(endings, [&](const char* ending) { return plain.ends_with(ending); });
}

struct Phrase {
  Number number;
  bool has_sign = false;  ///< `=` or `:` stands before the number
  std::string_view after;
};

/// The number that follows a name.
std::optional<Phrase> phrase_in(std::string_view text) {
  skip_any(text, "'\"");
  const bool has_space = skip_any(text, " \t");
  const bool is_assignment = has_space && text.starts_with('=');
  const bool has_sign = text.starts_with('=') || text.starts_with(':');
  if (!has_sign && !has_space) return std::nullopt;
  if (has_sign) text.remove_prefix(1);
  skip_any(text, " \t");
  const bool is_bracketed = skip_any(text, "[");
  if (is_bracketed) skip_any(text, " ");
  const auto number = take_number(text);
  // Lightning pads all numbers to one width.
  if (number && !std::isfinite(number->value) && text.starts_with(".0")) text.remove_prefix(2);
  // Brackets hold a count, as in `Step [10/100]`, or else a list.
  if (!number || (is_bracketed && !text.starts_with('/'))) return std::nullopt;
  // Source code, as a script may echo it.
  if (is_assignment && trim(text).find_first_of("*/+-#") == 0) return std::nullopt;
  return Phrase{*number, has_sign, text};
}

class PhraseReader {
 public:
  PhraseReader(std::string_view text, Mentions& found) : rest_(text), found_(found) {}

  bool read() && {
    while (!rest_.empty()) {
      const char first = rest_.front();
      if (!is_in_word(first)) {
        if (first != ' ') before_ = {};
        rest_.remove_prefix(1);
        continue;
      }
      const auto word = std::string_view(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
      rest_.remove_prefix(word.size());
      if (first == '/' || word.starts_with("./") || word.starts_with("../")) {
        rest_.remove_prefix(std::min(rest_.find(' '), rest_.size()));  // a path
      } else if (!is_letter(first) || word.contains('.')) {
        before_ = {};
      } else if (!found_.has_counter && heads_settings(word, rest_)) {
        return false;
      } else if (!take_phrase(word)) {
        pass(word);
      }
    }
    return true;
  }

 private:
  /// A word without a number may say what those after it are about.
  void pass(std::string_view word) {
    before_ = word;
    const Role role = role_of(word);
    if (role == Role::trained) data_.clear();
    if (role == Role::held_out) data_ = lower(word);
  }

  /// `Val Loss` is `val_loss`, and so is `loss` after `val:`.
  [[nodiscard]] std::pair<std::string, Role> name_and_role(std::string_view word) const {
    std::string name = is_made_of_alnum(word, "@") ? lower(word) : std::string(word);
    const Role role = role_of(name);
    const Role earlier = before_.empty() ? Role::unknown : role_of(before_);
    std::string both = lower(before_) + "_" + name;
    if (!before_.empty() && (role_of(both) == Role::aside || found_.is_wanted(both))) return {both, Role::aside};
    if (earlier == Role::setting) return {both, Role::setting};
    if (role != Role::measure && role != Role::fraction && role != Role::vague) return {name, role};
    if (earlier == Role::trained || earlier == Role::held_out || earlier == Role::summary) name = std::move(both);
    if (!data_.empty() && !is_held_out(name) && !name.contains("train")) name = data_ + "_" + name;
    return {name, role == Role::vague ? role_of(name) : role};
  }

  bool take_phrase(std::string_view word) {
    auto phrase = phrase_in(rest_);
    if (!phrase) return false;
    auto& [number, has_sign, after] = *phrase;
    auto [name, role] = name_and_role(word);
    if (number.is_whole && after.starts_with('/')) {
      skip_any(after, "/ ");
      const auto total = take_number(after);
      if (!total || !total->is_whole || total->value <= 0) return false;
      if (role != Role::step && role != Role::epoch) number = {number.value / total->value};
    }
    if (!ends_a_number(after)) return false;
    // As in a sentence, or in a list of packages.
    const bool is_prose = role == Role::unknown || word.contains('-') ||
                          (number.is_whole && role != Role::step && role != Role::epoch && !found_.has_counter &&
                           after.size() > 1 && after.front() == ' ' && is_letter(after[1]));
    if (found_.is_wanted(name) || (has_plain_parent(word) && (has_sign || !is_prose)))
      found_.add(std::move(name), number, role);
    rest_ = after;
    before_ = {};
    return true;
  }

  std::string_view rest_;
  Mentions& found_;
  std::string_view before_;  ///< the last word, if only spaces have followed it
  std::string data_;         ///< the word for held-out data that the line has come to
};

}  // namespace

bool read_phrases(std::string_view text, Mentions& found) { return PhraseReader(text, found).read(); }

}  // namespace sortie::metrics
