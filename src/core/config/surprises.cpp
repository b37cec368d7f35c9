#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/config/path.hpp"
#include "core/config/python_text.hpp"
#include "core/config/scalar.hpp"

namespace sortie::config {
namespace {

/// `1.10` and `3.100` may be versions; `0.10`, `1.0` and `2.00` hardly are.
bool loses_zero_of_version(std::string_view digits) {
  const auto dot = digits.find('.');
  if (dot == std::string_view::npos || dot == 0 || digits.starts_with('0') || !digits.ends_with('0')) return false;
  const auto fraction = digits.substr(dot + 1);
  return !fraction.starts_with('0') && parse_integer(fraction).has_value();
}

/// `1234e56` may be a commit; `1e6` and `25e3` are counts.
bool looks_like_hash(std::string_view digits) {
  constexpr std::size_t shortest_hash = 7;
  return digits.size() >= shortest_hash && is_made_of_alnum(digits);
}

/// What YAML took the value for; empty when that is no surprise.
std::string_view reading_of(const Value& value) {
  std::string_view spelling = value.spelling();
  if (spelling.empty()) return {};
  if (value.is_boolean()) return lower(spelling) == "true" || lower(spelling) == "false" ? "" : "a boolean";
  if (spelling.starts_with('-') || spelling.starts_with('+')) spelling.remove_prefix(1);
  if (spelling.contains(':')) return "a number in base 60";
  if (value.is_integer()) {
    const bool padded = spelling.size() > 1 && spelling.starts_with('0') && spelling[1] != 'x' && spelling[1] != 'b';
    return padded ? "an octal number" : "";
  }
  return loses_zero_of_version(spelling) || looks_like_hash(spelling) ? "a number" : "";
}

/// `"C:\new"` is valid, and holds a line break. Other letters than a drive's start prompts, as in `"Q:\n"`.
bool is_spoilt_windows_path(std::string_view text) {
  return text.size() > 3 && text[0] >= 'C' && text[0] <= 'H' && text[1] == ':' && text[2] > 0 && text[2] < ' ' &&
         text[3] >= 'a' && text[3] <= 'z';
}

bool is_surprise(const Value& value) { return !reading_of(value).empty() || is_spoilt_windows_path(value.text()); }

void warn_if_changed(const Value& value, std::string_view key, const Position& position, Findings& findings) {
  Finding finding{
      .severity = Severity::warning, .code = "config.changed-value", .key = std::string(key), .position = position};
  if (const auto reading = reading_of(value); !reading.empty()) {
    finding.message =
        fmt::format("YAML reads {} as {}, so it becomes {}", value.spelling(), reading, python_str(value));
    finding.hint = fmt::format("write \"{}\" to keep the text, or {} if that is what you mean", value.spelling(),
                               lower(python_str(value)));
  } else if (is_spoilt_windows_path(value.text())) {
    finding.message = "in double quotes, the backslashes of a Windows path start escapes";
    finding.hint = "put the path in single quotes, or write it with forward slashes";
  } else {
    return;
  }
  findings.push_back(std::move(finding));
}

}  // namespace

void warn_of_changed_scalars(const Value& value, std::string_view key, Findings& findings) {
  warn_if_changed(value, key, value.position(), findings);
  for (std::size_t at = 0; at < value.items().size(); ++at)
    warn_of_changed_scalars(value.item(at), item_key(key, at), findings);
  for (const auto& entry : value.entries()) {
    // Most values are plain, and building their keys would be most of the work.
    if (entry.key_spelling.empty() && !entry.value.is_container() && !is_surprise(entry.value)) continue;
    const std::string child = child_key(key, entry.key);
    if (!entry.key_spelling.empty()) warn_if_changed(yaml_scalar(entry.key_spelling), child, entry.position, findings);
    warn_of_changed_scalars(entry.value, child, findings);
  }
}

}  // namespace sortie::config
