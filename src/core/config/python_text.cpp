#include "core/config/python_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/encoding.hpp"
#include "core/config/scalar.hpp"

namespace sortie::config {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

// What `str.isprintable` refuses: controls, separators, format characters and private use. Python also escapes
// unassigned characters, which differ from one of its versions to the next.
constexpr std::array unprintable{Range{0, 0x1F},          Range{0x7F, 0xA0},       Range{0xAD, 0xAD},
                                 Range{0x600, 0x605},     Range{0x61C, 0x61C},     Range{0x1680, 0x1680},
                                 Range{0x180E, 0x180E},   Range{0x2000, 0x200F},   Range{0x2028, 0x202F},
                                 Range{0x205F, 0x206F},   Range{0x3000, 0x3000},   Range{0xE000, 0xF8FF},
                                 Range{0xFEFF, 0xFEFF},   Range{0xFFF0, 0xFFFB},   Range{0xFFFE, 0xFFFF},
                                 Range{0xE0000, 0xE00FF}, Range{0xF0000, 0x10FFFF}};

bool is_printable(char32_t c) {
  if (c >= ' ' && c <= '~') return true;
  return std::ranges::none_of(unprintable, [&](const Range& range) { return c >= range.first && c <= range.last; });
}

// fmt's shortest form turns to an exponent exactly where Python does, but leaves out the ".0".
std::string real_repr(double number) {
  const std::string text = fmt::format("{}", number);
  if (text.ends_with("nan")) return "nan";
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::string text_repr(std::string_view text) {
  const char quote = text.contains('\'') && !text.contains('"') ? '"' : '\'';
  std::string out(1, quote);
  while (!text.empty()) {
    const char32_t c = take_character(text).value_or(replacement_character);
    const auto code = static_cast<unsigned>(c);
    if (c == '\\' || c == static_cast<char32_t>(quote)) {
      out += {'\\', static_cast<char>(c)};
    } else if (is_printable(c)) {
      append_character(out, c);
    } else if (c == '\n' || c == '\r' || c == '\t') {
      out += c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t";
    } else {
      out += c < 0x100     ? fmt::format("\\x{:02x}", code)
             : c < 0x10000 ? fmt::format("\\u{:04x}", code)
                           : fmt::format("\\U{:08x}", code);
    }
  }
  return out + quote;
}

std::string container_repr(const Value& value) {
  std::string inside;
  for (const auto& item : value.items()) inside += ", " + python_repr(item);
  for (const auto& entry : value.entries()) {
    inside += ", " + python_repr(typed_key(entry)) + ": " + python_repr(entry.value);
  }
  inside.erase(0, 2);
  return value.is_map() ? "{" + inside + "}" : "[" + inside + "]";
}

}  // namespace

std::string python_str(const Value& value) { return value.is_text() ? value.text() : python_repr(value); }

std::string python_repr(const Value& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value.boolean() ? "True" : "False";
  if (value.is_integer()) return std::to_string(value.integer());
  if (value.is_number()) return real_repr(value.number());
  return value.is_text() ? text_repr(value.text()) : container_repr(value);
}

Value typed_key(const Value::Entry& entry) {
  return entry.key_spelling.empty() ? Value(entry.key) : yaml_scalar(entry.key);
}

}  // namespace sortie::config
