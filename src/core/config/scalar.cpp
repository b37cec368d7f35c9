#include "core/config/scalar.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "core/base/text.hpp"

namespace sortie::config {
namespace {

using namespace std::string_view_literals;

constexpr std::array null_words{""sv, "~"sv, "null"sv, "Null"sv, "NULL"sv};
constexpr std::array true_words{"true"sv, "True"sv, "TRUE"sv, "yes"sv, "Yes"sv, "YES"sv, "on"sv, "On"sv, "ON"sv};
constexpr std::array false_words{"false"sv, "False"sv, "FALSE"sv, "no"sv, "No"sv, "NO"sv, "off"sv, "Off"sv, "OFF"sv};
constexpr std::array infinity_words{".inf"sv, ".Inf"sv, ".INF"sv};
constexpr std::array nan_words{".nan"sv, ".NaN"sv, ".NAN"sv};

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_with_digit(std::string_view text) { return !text.empty() && is_digit(text.front()); }

bool take(std::string_view& text, std::string_view any_of) {
  if (text.empty() || !any_of.contains(text.front())) return false;
  text.remove_prefix(1);
  return true;
}

/// Takes digits and underscores.
std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && (is_digit(text[count]) || text[count] == '_')) ++count;
  const auto digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

std::string without_underscores(std::string_view text) {
  std::string kept(text);
  std::erase(kept, '_');
  return kept;
}

std::optional<std::int64_t> integer_in_base(std::string_view digits, int base, bool negative) {
  if (digits.contains('-')) return std::nullopt;
  const std::string text = (negative ? "-" : "") + without_underscores(digits);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// `12:30:00` or `1:30.5`, without the sign.
std::optional<Value> base_sixty(std::string_view text, bool negative) {
  const bool leading_zero = text.starts_with('0');
  auto total = integer_in_base(take_digits(text), 10, false);
  while (total && take(text, ":")) {
    const auto digits = take_digits(text);
    const auto part = digits.size() <= 2 ? parse_integer(digits) : std::nullopt;
    if (!part || *part >= 60 || *total >= std::numeric_limits<std::int64_t>::max() / 60) return std::nullopt;
    total = *total * 60 + *part;
  }
  if (!total) return std::nullopt;
  if (text.empty() && !leading_zero) return Value(negative ? -*total : *total);
  if (!take(text, ".")) return std::nullopt;
  const double fraction = parse_real("0." + std::string(take_digits(text))).value_or(0);
  if (!text.empty()) return std::nullopt;
  return Value((static_cast<double>(*total) + fraction) * (negative ? -1 : 1));
}

std::optional<std::int64_t> yaml_integer(std::string_view digits, bool negative) {
  if (digits.starts_with("0x")) return integer_in_base(digits.substr(2), 16, negative);
  if (digits.starts_with("0b")) return integer_in_base(digits.substr(2), 2, negative);
  return integer_in_base(digits, digits.starts_with('0') ? 8 : 10, negative);
}

// A real that starts with its dot takes no sign, and needs one on its exponent.
bool is_yaml_real(std::string_view text) {
  const bool starts_with_dot = text.starts_with('.');
  take(text, "+-");
  if (!starts_with_dot && !starts_with_digit(text)) return false;
  take_digits(text);
  const bool has_dot = take(text, ".");
  take_digits(text);
  if (!take(text, "eE")) return has_dot && text.empty();
  if (!take(text, "+-") && starts_with_dot) return false;
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

std::optional<Value> yaml_number(std::string_view text) {
  const bool negative = text.starts_with('-');
  std::string_view digits = text;
  take(digits, "+-");
  if (digits.starts_with('.')) {
    if (std::ranges::contains(infinity_words, digits)) return Value(negative ? -infinity : infinity);
    if (std::ranges::contains(nan_words, text)) return Value(not_a_number);
  } else if (!starts_with_digit(digits)) {
    return std::nullopt;
  } else if (digits.contains(':')) {
    return base_sixty(digits, negative);
  } else if (const auto integer = yaml_integer(digits, negative)) {
    return Value(*integer);
  }
  if (const auto real = is_yaml_real(text) ? parse_real(text) : std::nullopt) return Value(*real);
  return std::nullopt;
}

bool underscores_lie_between_digits(std::string_view text) {
  for (auto at = text.find('_'); at != std::string_view::npos; at = text.find('_', at + 1)) {
    if (at == 0 || !is_digit(text[at - 1]) || !starts_with_digit(text.substr(at + 1))) return false;
  }
  return true;
}

std::optional<Value> argument_number(std::string_view text) {
  std::string_view rest = text;
  take(rest, "+-");
  if (const auto word = lower(rest); word == "inf" || word == "nan") return Value(parse_real(text));
  if (!starts_with_digit(rest) && !rest.starts_with('.')) return std::nullopt;
  const auto whole = take_digits(rest);
  if ((whole.size() > 1 && whole.starts_with('0')) || !underscores_lie_between_digits(text)) return std::nullopt;
  Value number = rest.empty() ? Value(integer_in_base(whole, 10, text.starts_with('-'))) : Value(parse_real(text));
  if (number.is_null()) return std::nullopt;
  return number;
}

std::optional<Value> typed_yaml_scalar(std::string_view text) {
  if (std::ranges::contains(null_words, text)) return Value();
  if (std::ranges::contains(true_words, text)) return Value(true);
  if (std::ranges::contains(false_words, text)) return Value(false);
  return yaml_number(text);
}

Value spelled_or_text(std::optional<Value> typed, std::string_view text) {
  if (!typed) return text;
  if (!typed->is_null()) typed->spell(std::string(text));
  return std::move(*typed);
}

}  // namespace

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::string digits = without_underscores(text);
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size()) return std::nullopt;
  if (error == std::errc{}) return number;
  const bool tiny = digits.find('-', 1) != std::string::npos;
  return (tiny ? 0.0 : infinity) * (digits.starts_with('-') ? -1 : 1);
}

Value yaml_scalar(std::string_view text) { return spelled_or_text(typed_yaml_scalar(text), text); }

bool reads_as_text(std::string_view text) { return !typed_yaml_scalar(text); }

Value argument_scalar(std::string_view text) {
  const std::string word = lower(text);
  if (word == "null") return {};
  if (word == "true" || word == "false") return spelled_or_text(Value(word == "true"), text);
  return spelled_or_text(argument_number(text), text);
}

Value unquoted(const Value& value) {
  Value typed = value.is_text() ? argument_scalar(trim(value.text())) : Value();
  if (!typed.is_integer() && !typed.is_boolean()) return value;
  typed.place(value.position());
  return typed;
}

bool is_missing(const Value& value) { return value.is_text() && value.text() == "???"; }

}  // namespace sortie::config
