#include <fmt/format.h>

#include <cmath>

#include "core/base/encoding.hpp"
#include "core/config/json.hpp"
#include "core/config/python_text.hpp"

namespace sortie::config {
namespace {

class JsonWriter {
 public:
  explicit JsonWriter(JsonStyle style) : style_(style) {}

  std::string take() { return std::move(out_); }

  void write(const Value& value, std::size_t depth) {
    if (value.is_container()) {
      write_container(value, depth);
    } else if (value.is_text()) {
      write_text(value.text());
    } else if (value.is_number()) {
      write_number(value);
    } else {
      out_ += value.is_null() ? "null" : value.boolean() ? "true" : "false";
    }
  }

 private:
  void write_number(const Value& value) {
    const double number = value.number();
    const bool python = style_ == JsonStyle::python;
    if (std::isfinite(number)) {
      out_ += python_repr(value);
    } else if (std::isnan(number)) {
      out_ += python ? "NaN" : R"(".nan")";
    } else if (number > 0) {
      out_ += python ? "Infinity" : R"(".inf")";
    } else {
      out_ += python ? "-Infinity" : R"("-.inf")";
    }
  }

  void write_unit(char32_t unit) { out_ += fmt::format("\\u{:04x}", static_cast<unsigned>(unit)); }

  void write_character(char32_t character) {
    constexpr std::u32string_view escaped = U"\"\\\b\f\n\r\t";
    constexpr std::string_view letters = "\"\\bfnrt";
    if (const auto at = escaped.find(character); at != std::u32string_view::npos) {
      out_ += {'\\', letters[at]};
    } else if (character >= 0x20 && (character < 0x7F || style_ != JsonStyle::python)) {
      append_character(out_, character);
    } else if (character < 0x10000) {
      write_unit(character);
    } else {
      write_unit(0xD800 + ((character - 0x10000) >> 10));
      write_unit(0xDC00 + (character & 0x3FF));
    }
  }

  void write_text(std::string_view text) {
    out_ += '"';
    while (!text.empty()) {
      out_ += take_plain_ascii(text);
      if (!text.empty()) write_character(take_character(text).value_or(replacement_character));
    }
    out_ += '"';
  }

  void break_line(std::size_t depth) {
    if (style_ == JsonStyle::pretty) out_.append("\n").append(2 * depth, ' ');
  }

  void write_container(const Value& value, std::size_t depth) {
    out_ += value.is_map() ? '{' : '[';
    for (std::size_t at = 0; at < value.size(); ++at) {
      if (at > 0) out_ += style_ == JsonStyle::python ? ", " : ",";
      break_line(depth + 1);
      if (value.is_map()) {
        write_text(value.entries()[at].key);
        out_ += style_ == JsonStyle::compact ? ":" : ": ";
      }
      write(value.is_map() ? value.entries()[at].value : value.item(at), depth + 1);
    }
    if (value.size() > 0) break_line(depth);
    out_ += value.is_map() ? '}' : ']';
  }

  JsonStyle style_;
  std::string out_;
};

}  // namespace

std::string to_json(const Value& value, JsonStyle style) {
  JsonWriter writer(style);
  writer.write(value, 0);
  return writer.take();
}

}  // namespace sortie::config
