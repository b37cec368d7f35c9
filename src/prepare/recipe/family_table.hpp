#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/config/value.hpp"

namespace sortie::recipe {

/// families/common.yaml with the family's own file, not resolved. Null when it has no file.
const Value& family_table(std::string_view family);
/// Null when the family does not run on that back end.
const Value& row_for(std::string_view family, std::string_view backend);
std::vector<std::string> backends_of(std::string_view family);

}  // namespace sortie::recipe
