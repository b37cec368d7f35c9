#pragma once

#include <optional>
#include <vector>

#include "core/search/space.hpp"
#include "job/shape.hpp"

namespace sortie::job {

/// The rows of `sweep` that belong to a search, and to early stopping.
std::vector<Field> search_fields();

/// `sweep` has been validated. Empty without a `search`, or when one of its ranges is wrong. A missing seed is drawn.
std::optional<search::Space> read_search(const Value& sweep, Findings& findings);

}  // namespace sortie::job
