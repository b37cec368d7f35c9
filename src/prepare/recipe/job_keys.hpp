#pragma once

#include "prepare/recipe/program.hpp"

namespace sortie::recipe {

/// The job keys that a recipe stands for, from its family's row and its own values. The user's are merged over them.
Value job_keys(const Subject& subject, const Program& program, Findings& findings);

/// The version of transformers that the recipe's model needs in place of its image's; else empty.
std::string transformers_version(const Subject& subject);

/// Whether the recipe lets the number of nodes change.
bool is_elastic(const Recipe& recipe);

}  // namespace sortie::recipe
