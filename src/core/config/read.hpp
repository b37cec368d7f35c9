#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/config/value.hpp"

namespace sortie::config {

/// The bytes of a file as people save it (BOM, CRLF, UTF-16), as UTF-8 with LF. Another encoding, or a size past the
/// limit, is an input Error with its position.
std::string decoded_text(Source source);

/// Reads a text that the user wrote: JSON when it is valid JSON, else YAML. An empty one is an empty map. Text that
/// cannot be parsed, or that is past a limit, is an input Error with its position.
Value parse(Source source);

/// The same for a file as people save it (BOM, CRLF, UTF-16), or standard input for `-`. A missing file is an input
/// Error.
Value read_document(const std::filesystem::path& path);

/// The same for a file that one command reads many times, as each job of a sweep does: unchanged text is parsed once.
Value read_shared_document(const std::filesystem::path& path);

/// The same for a large one, such as a recipe. It is frozen (`Value::freeze`), so it costs nothing to copy.
Value read_frozen_document(const std::filesystem::path& path);

}  // namespace sortie::config
