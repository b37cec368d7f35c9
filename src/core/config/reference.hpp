#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::config {

/// The path in `${..a.b[0]}`.
struct Reference {
  std::size_t dots = 0;  ///< 0 starts at the root, 1 at the list or map that holds the value, and so on upwards
  Strings steps;         ///< at least one
};

/// A malformed path is an input Error.
Reference parse_reference(std::string_view path);

/// The position among `parent`'s children of the one that the first step names, which is then removed. Failing that,
/// with `join_steps`, several steps may name one key that has dots in it.
std::optional<std::size_t> take_child(const Value& parent, std::span<const std::string>& steps, bool join_steps);

/// For a reference that got as far as `parent` with the steps `left`. `holder` is the list or map that it is written
/// in.
Error missing_key_error(const Reference& reference, std::span<const std::string> left, const Value& parent,
                        const Value& holder);
Error above_root_error(std::string_view path);

/// Whether a name looks like one of a shell's variables, such as `HOME`.
bool is_variable_name(std::string_view name);

}  // namespace sortie::config
