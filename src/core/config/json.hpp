#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/config/value.hpp"

namespace sortie::config {

/// Reads JSON that a program wrote: no positions, and no limits but depth. Empty when the text is not JSON.
std::optional<Value> parse_json(std::string_view text);

enum class JsonStyle {
  compact,  ///< one line, no spaces, UTF-8
  pretty,   ///< indented by two, UTF-8
  python,   ///< exactly as Python's `json.dumps`: ", " and ": ", ASCII only, NaN and Infinity
};

/// Reals print as in Python, so 1.0 stays a real. Outside `python` the non-finite ones are the texts ".inf", "-.inf"
/// and ".nan". Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Value& value, JsonStyle style = JsonStyle::compact);

/// A JSON file that a program wrote. Empty when it is not there, or not whole.
std::optional<Value> read_json_file(const std::filesystem::path& file);

}  // namespace sortie::config
