#pragma once

#include <string>

#include "prepare/draft.hpp"

namespace sortie::cli {

/// A plan for people: a summary, then all that the engine is sent.
std::string plan_text(const prepare::Draft& draft);

}  // namespace sortie::cli
