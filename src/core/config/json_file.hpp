#pragma once

#include <filesystem>
#include <optional>

#include "core/config/value.hpp"

namespace sortie::config {

/// A JSON file that a program wrote. Empty when it is not there, or not whole.
std::optional<Value> read_json_file(const std::filesystem::path& file);

}  // namespace sortie::config
