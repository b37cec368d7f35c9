#pragma once

#include <string>

#include "cli/console.hpp"
#include "core/base/finding.hpp"

namespace sortie::cli {

/// Each finding with its place, its line under a caret, and its hint, for standard error.
std::string findings_text(const Findings& findings);
/// "2 errors, 1 warning"; empty when there are only notes.
std::string findings_tally(const Findings& findings);

}  // namespace sortie::cli
