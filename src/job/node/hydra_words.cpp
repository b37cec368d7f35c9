#include <algorithm>
#include <array>
#include <charconv>

#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "core/config/python_text.hpp"
#include "job/node/arguments.hpp"

namespace sortie::node {
namespace {

bool reads_as_another_type(const std::string& text) {
  if (std::ranges::contains(std::array{"null", "true", "false"}, lower(text))) return true;
  const auto digits = replace_all(text.starts_with('+') ? text.substr(1) : text, "_", "");
  double number = 0;
  return std::from_chars(digits.data(), digits.data() + digits.size(), number).ptr == digits.data() + digits.size();
}

// Inside quotes, backslashes count as escapes only before a quote, the closing one included.
std::string quoted(const std::string& text) {
  std::string result = "'";
  std::size_t backslashes = 0;
  for (const char c : text) {
    if (c == '\'') result.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    result += c;
  }
  return result.append(backslashes, '\\') + "'";
}

// Hydra takes escapes in a map's key, and no quotes. A key that it has no spelling for is quoted all the same, so that
// it is refused and not misread.
std::string written_key(const std::string& key) {
  constexpr std::string_view escapable = "\\()[]{}:=, \t";
  if (key.empty() || !is_made_of_alnum(key, std::string(escapable) + "_/-+.$%*@?|")) return quoted(key);
  std::string result;
  for (const char c : key) result += escapable.contains(c) ? std::string{'\\', c} : std::string{c};
  return result;
}

std::string written(const Value& value) {
  if (value.is_text()) {
    const bool plain = is_made_of_alnum(value.text(), "_/-+.%*@:") && !reads_as_another_type(value.text());
    return plain ? value.text() : quoted(value.text());
  }
  if (!value.is_container()) return value.is_number() ? config::python_str(value) : config::to_json(value);
  Strings parts;
  for (const auto& item : value.items()) parts.push_back(written(item));
  for (const auto& entry : value.entries()) parts.push_back(written_key(entry.key) + ":" + written(entry.value));
  return value.is_list() ? "[" + join(parts, ",") + "]" : "{" + join(parts, ",") + "}";
}

void add_words(const Value& map, const std::string& parent, Strings& words) {
  for (const auto& entry : map.entries()) {
    const auto key = config::child_key(parent, entry.key);
    if (!entry.value.entries().empty()) {
      add_words(entry.value, key, words);
    } else {
      const bool deletes = key.starts_with('~') && entry.value.is_null();
      words.push_back(deletes ? key : key + "=" + written(entry.value));
    }
  }
}

}  // namespace

Strings hydra_words(const Value& hyperparameters) {
  Strings words;
  add_words(hyperparameters, "", words);
  return words;
}

}  // namespace sortie::node
