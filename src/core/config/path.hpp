#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/config/value.hpp"

namespace sortie::config {

/// The value at `a.b[0].c` or `a.b.0.c`; null when absent. A key with dots in its name matches first.
const Value& lookup(const Value& root, std::string_view dotted);

/// Where the value at a dotted key was written; failing that, its nearest parent that was.
Position position_of(const Value& root, std::string_view dotted);
/// The same for the key itself.
Position key_position_of(const Value& root, std::string_view dotted);

/// Removes the first step of a dotted key and returns it. Of the keys of `parent`, the longest that fits wins, dots and
/// all. Empty when the key is malformed there.
std::optional<std::string_view> take_step(const Value& parent, std::string_view& dotted);
/// The item of `list` that a step names, if it has one.
std::optional<std::size_t> index_in(const Value& list, std::string_view step);

/// `parent.key`, or `key` at the top.
std::string child_key(std::string_view parent, std::string_view key);
void extend_key(std::string& dotted, std::string_view key);
/// `parent[index]`.
std::string item_key(std::string_view parent, std::size_t index);

}  // namespace sortie::config
