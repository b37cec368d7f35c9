#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/config/value.hpp"

namespace sortie::config {

/// The source's `normalised_text`. Invalid UTF-8, or a size past the limit, is an input Error with its position.
std::string decoded_text(Source source);

/// Reads a text that the user wrote: JSON when it is valid JSON, else YAML. An empty one is an empty map. Text that
/// cannot be parsed, or that is past a limit, is an input Error with its position.
Value parse(Source source);

/// Parses a file, or standard input for `-`. A missing file is an input Error.
Value read_document(const std::filesystem::path& path);

}  // namespace sortie::config
