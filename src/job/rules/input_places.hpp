#pragma once

#include "job/rules/facts.hpp"

namespace sortie::rules {

/// The rules on each input's `at`.
void check_input_places(const Job& job, const Facts& facts, Findings& findings);

}  // namespace sortie::rules
