#pragma once

#include "prepare/recipe/program.hpp"

namespace sortie::recipe {

/// Makes the document a plain job: drops the user's keys that the recipe's program cannot take, with a warning each,
/// and merges the rest over `keys`.
void rewrite_document(Value& document, Value keys, const Subject& subject, const Program& program, Findings& findings);

}  // namespace sortie::recipe
