#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/text.hpp"

namespace sortie {

/// An environment variable; an empty one counts as unset.
std::optional<std::string> variable(const std::string& name);
Named<std::string> all_variables();

std::filesystem::path home_folder();
/// $SORTIE_HOME/runs, or below the XDG state folder. Like the next two, it may not exist yet.
std::filesystem::path runs_folder();
/// $SORTIE_HOME/cache, or below the XDG cache folder. Safe to delete.
std::filesystem::path cache_folder();
/// $XDG_CONFIG_HOME, or ~/.config.
std::filesystem::path user_config_folder();

/// The `sortie` program. Inside libsortie that is the one installed with the library, not the running one.
std::filesystem::path this_program();
std::string host_name();

}  // namespace sortie
