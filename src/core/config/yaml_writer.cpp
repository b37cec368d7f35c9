#include "core/config/yaml_writer.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/base/encoding.hpp"
#include "core/config/python_text.hpp"
#include "core/config/scalar.hpp"

namespace sortie::config {
namespace {

// YAML allows 1,024 characters, quotes included, in a key without a `?` before it.
constexpr std::size_t longest_simple_key = 1000;

// Kubernetes' reader takes `y` and `n` for booleans, and PyYAML some texts that start with a digit for dates.
bool may_go_unquoted(std::string_view text) {
  if (text.empty() || text.ends_with(':') || !is_made_of_alnum(text, "_-./:@+=")) return false;
  if (std::string_view("0123456789-.:@+=").contains(text.front())) return false;
  if (text.size() == 1 && std::string_view("yYnN").contains(text.front())) return false;
  return reads_as_text(text);
}

void write_text(std::string& out, std::string_view text) {
  if (may_go_unquoted(text)) {
    out += text;
    return;
  }
  out += '"';
  for (out += take_plain_ascii(text); !text.empty(); out += take_plain_ascii(text)) {
    const char32_t c = take_character(text).value_or(replacement_character);
    if (c == '"' || c == '\\') {
      out += {'\\', static_cast<char>(c)};
    } else if (c == '\n' || c == '\t') {
      out += c == '\n' ? "\\n" : "\\t";
    } else if (c < 0x20 || (c >= 0x7F && c <= 0x9F) ||
               std::u32string_view(U"\u2028\u2029\uFEFF\uFFFE\uFFFF").contains(c)) {
      out += fmt::format("\\u{:04X}", static_cast<unsigned>(c));
    } else {
      append_character(out, c);
    }
  }
  out += '"';
}

// PyYAML reads `1e-05` as text: a real needs its dot.
std::string real_scalar(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number > 0 ? ".inf" : "-.inf";
  std::string text = python_repr(number);
  return text.contains('.') ? text : text.insert(text.find('e'), ".0");
}

/// A scalar that is not text, or an empty list or map.
std::string one_line(const Value& value) {
  if (value.is_null()) return "null";
  if (value.is_boolean()) return value.boolean() ? "true" : "false";
  return value.kind() == Value::Kind::real ? real_scalar(value.number()) : python_repr(value);
}

void write_key(std::string& out, const Value::Entry& entry, std::size_t indent) {
  const std::size_t start = out.size();
  if (entry.key_spelling.empty() || reads_as_text(entry.key)) {
    write_text(out, entry.key);
  } else {
    out += one_line(typed_key(entry));
  }
  if (out.size() - start > longest_simple_key) out.insert(start, "? ").append("\n").append(indent, ' ');
}

void write_leaf(std::string& out, const Value& value, Interpolations interpolations) {
  if (!value.is_text()) {
    out += one_line(value);
  } else if (interpolations == Interpolations::escape) {
    write_text(out, escape_interpolations(value.text()));
  } else {
    write_text(out, value.text());
  }
  out += '\n';
}

/// Writes from the current column, which is `indent`, to the end of the value's last line.
void write(std::string& out, const Value& value, std::size_t indent, Interpolations interpolations) {
  const std::size_t count = value.size();
  if (count == 0) write_leaf(out, value, interpolations);
  for (std::size_t at = 0; at < count; ++at) {
    if (at > 0) out.append(indent, ' ');
    if (value.is_list()) {
      out += "- ";
      write(out, value.item(at), indent + 2, interpolations);
      continue;
    }
    const auto& entry = value.entries()[at];
    write_key(out, entry, indent);
    if (entry.value.size() == 0) {
      out += ": ";
    } else {
      out.append(":\n").append(indent + 2, ' ');
    }
    write(out, entry.value, indent + 2, interpolations);
  }
}

}  // namespace

std::string to_yaml(const Value& value, Interpolations interpolations) {
  std::string out;
  write(out, value, 0, interpolations);
  return out;
}

std::string escape_interpolations(std::string_view text) {
  std::string out;
  std::size_t backslashes = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '$' && text.substr(at).starts_with("${")) out.append(backslashes + 1, '\\');
    backslashes = text[at] == '\\' ? backslashes + 1 : 0;
    out += text[at];
  }
  return out;
}

}  // namespace sortie::config
