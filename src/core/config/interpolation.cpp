#include <fmt/format.h>

#include <algorithm>

#include "core/config/evaluator.hpp"
#include "core/config/python_text.hpp"
#include "core/config/scalar.hpp"

namespace sortie::config {
namespace {

constexpr std::string_view blanks = " \t";

/// Reads OmegaConf's grammar and evaluates as it goes. Each text is read once, so a syntax tree would buy nothing.
class Interpreter {
 public:
  Interpreter(std::string_view text, Evaluator& evaluator, Node& from)
      : rest_(text), evaluator_(evaluator), from_(from) {}

  Outcome whole_text() {
    std::string text;
    if (rest_.starts_with("${")) {
      Outcome first = interpolation(0);
      if (rest_.empty()) return first;
      append(text, std::move(first));
    }
    read_text(text, std::nullopt, 0);
    return {.value = std::move(text)};
  }

  Outcome whole_argument() {
    Outcome outcome = element(0);
    if (!rest_.empty()) fail("the end; a list needs [brackets]");
    return outcome;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    const bool printable = !rest_.empty() && rest_.front() >= ' ' && rest_.front() <= '~';
    throw input_error("config.bad-interpolation",
                      fmt::format("cannot read this ${{...}}: expected {}{}", expected,
                                  rest_.empty() ? " before the text ends"
                                  : printable   ? fmt::format(", found '{}'", rest_.front())
                                                : ""),
                      "quote an argument that holds brackets, commas or quotes; \\${ is a ${ that is plain text");
  }

  [[nodiscard]] bool at_any(std::string_view characters) const {
    return !rest_.empty() && characters.contains(rest_.front());
  }

  std::string_view take(std::size_t count) {
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() { take(rest_.find_first_not_of(blanks)); }

  bool accept(char c) {
    skip_blanks();
    return rest_.starts_with(c) && !take(1).empty();
  }

  void expect(char c) {
    if (!accept(c)) fail(fmt::format("'{}'", c));
  }

  void append(std::string& text, Outcome outcome) {
    const Value value = evaluator_.value_of(std::move(outcome));
    evaluator_.warn_if_respelt(value, from_);
    const std::string piece = python_str(value);
    evaluator_.spend(0, piece.size());
    text += piece;
  }

  /// Reads up to the closing quote, or to the end. Backslashes are halved only just before `${` or that quote, and an
  /// odd one makes it plain text.
  void read_text(std::string& text, std::optional<char> quote, std::size_t depth) {
    const std::string special = quote ? std::string{'\\', '$', *quote} : "\\$";
    while (true) {
      text += take(rest_.find_first_of(special));
      const std::size_t backslashes = take(rest_.find_first_not_of('\\')).size();
      const bool opens = rest_.starts_with("${");
      const bool closes = quote && rest_.starts_with(*quote);
      text.append(opens || closes ? backslashes / 2 : backslashes, '\\');
      if (rest_.empty() || (closes && backslashes % 2 == 0)) return;
      if (opens && backslashes % 2 == 0) {
        append(text, interpolation(depth));
      } else {
        text += take(1);
      }
    }
  }

  /// The path of a reference, or the name of a resolver.
  std::string head(std::size_t depth) {
    std::string text;
    skip_blanks();
    while (true) {
      text += take(rest_.find_first_of("$\\{}():'\" \t\n"));
      if (rest_.starts_with("${")) {
        append(text, interpolation(depth));
      } else if (rest_.starts_with('$')) {
        text += take(1);
      } else {
        return text;
      }
    }
  }

  Outcome interpolation(std::size_t depth) {
    if (depth >= most_depth) throw limit_error(Limit::nesting);
    const Evaluator::Descent descent(evaluator_);
    evaluator_.spend(1, 0);
    take(2);
    const std::string name = head(depth + 1);
    if (accept(':'))
      return call_resolver(name, {.arguments = elements('}', depth + 1), .evaluator = evaluator_, .from = from_});
    expect('}');
    return {.node = &evaluator_.reference(name, from_)};
  }

  Value element_value(std::size_t depth) {
    Value value = evaluator_.value_of(element(depth));
    evaluator_.spend(1, value.text().size());
    return value;
  }

  Value::List elements(char closing, std::size_t depth) {
    Value::List values;
    if (accept(closing)) return values;
    do {
      values.push_back(element_value(depth));
    } while (accept(','));
    expect(closing);
    return values;
  }

  Value map(std::size_t depth) {
    Value entries = Value::map();
    if (accept('}')) return entries;
    do {
      skip_blanks();
      const Value key = evaluator_.value_of(at_any("'\"") ? quoted(depth) : unquoted(":,]}", depth));
      expect(':');
      entries.set({.key = key.is_boolean() ? (key.boolean() ? "true" : "false") : python_str(key),
                   .value = element_value(depth),
                   .key_spelling = key.spelling()});
    } while (accept(','));
    expect('}');
    return entries;
  }

  Outcome element(std::size_t depth) {
    skip_blanks();
    if (at_any("'\"")) return quoted(depth);
    if (!at_any("[{")) return unquoted(",]}", depth);
    if (depth >= most_depth) throw limit_error(Limit::nesting);
    const Evaluator::Descent descent(evaluator_);
    Value container = take(1) == "[" ? Value(elements(']', depth + 1)) : map(depth + 1);
    skip_blanks();
    return {.value = std::move(container)};
  }

  Outcome quoted(std::size_t depth) {
    const char quote = take(1).front();
    std::string text;
    read_text(text, quote, depth);
    expect(quote);
    skip_blanks();
    return {.value = std::move(text)};
  }

  Outcome unquoted(std::string_view ends, std::size_t depth) {
    std::string text;
    bool is_word = true;  // free of escapes and interpolations, so that it may be a number or a keyword
    while (true) {
      const auto gap = take(rest_.find_first_not_of(blanks));
      if (rest_.empty() || at_any(ends)) return {.value = is_word ? argument_scalar(text) : Value(std::move(text))};
      if (at_any("[{'\"")) fail("a comma or a closing bracket");
      text += gap;
      if (rest_.starts_with("${")) {
        Outcome outcome = interpolation(depth);
        const auto next = rest_.find_first_not_of(blanks);
        if (is_word && text.empty() && (next == std::string_view::npos || ends.contains(rest_[next]))) {
          skip_blanks();
          return outcome;
        }
        append(text, std::move(outcome));
        is_word = false;
      } else if (rest_.size() > 1 && rest_[0] == '\\' && std::string_view(" \t,:=()[]{}\\").contains(rest_[1])) {
        text += take(2).back();
        is_word = false;
      } else {
        text += take(1);
        text += take(std::ranges::find_if_not(rest_, is_in_word) - rest_.begin());
      }
    }
  }

  static bool is_in_word(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '.'; }

  std::string_view rest_;
  Evaluator& evaluator_;
  Node& from_;
};

}  // namespace

Outcome interpolate(std::string_view text, Evaluator& evaluator, Node& from) {
  return Interpreter(text, evaluator, from).whole_text();
}

Outcome evaluate_argument(std::string_view text, Evaluator& evaluator, Node& from) {
  return Interpreter(text, evaluator, from).whole_argument();
}

}  // namespace sortie::config
