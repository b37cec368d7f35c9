#pragma once

#include <optional>
#include <string_view>

#include "core/config/value.hpp"

namespace sortie::config {

/// Types an unquoted YAML scalar as OmegaConf does: YAML 1.1, plus exponents without a dot, minus dates. Booleans and
/// numbers keep their spelling. A whole number past 64 bits stays text, so that no digit is lost.
Value yaml_scalar(std::string_view text);
/// Whether `yaml_scalar` would give text.
bool reads_as_text(std::string_view text);

/// Types an unquoted argument of a resolver, by the rules of OmegaConf's grammar, which are not YAML's.
Value argument_scalar(std::string_view text);

/// A decimal number as Python's `float` reads it.
std::optional<double> parse_real(std::string_view text);

/// The whole number or the boolean that a text spells, as `"8"` and `"false"` do; any other value as it is. For the
/// keys of files that have no shape to be checked against.
Value unquoted(const Value& value);

/// Whether the value is `???`, which stands for one that a later layer must give.
bool is_missing(const Value& value);

/// Warns of each value at or below `key` that YAML silently changes, so that a script would not get what the user
/// wrote: `017`, `1.10`, `12:30:00`, `no`, `"C:\new"`. Other spellings of the same thing pass: `1e-3`,
/// `0.10`, `1_000`, `0x10`, `true`.
void warn_of_changed_scalars(const Value& value, std::string_view key, Findings& findings);

}  // namespace sortie::config
