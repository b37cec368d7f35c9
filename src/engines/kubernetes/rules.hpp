#pragma once

#include "engines/kubernetes/layout.hpp"

namespace sortie::kubernetes {

/// `objects` are the plan's.
void check_rules(const Layout& layout, const Value& objects, Findings& findings);

}  // namespace sortie::kubernetes
