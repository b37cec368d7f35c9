#pragma once

#include <map>
#include <set>
#include <string>

#include "core/config/value.hpp"

namespace sortie::job {

/// For each dotted key whose value was made with `${...}`, the keys that it named. A stored job holds only the results.
using References = std::map<std::string, std::set<std::string>>;

Value to_value(const References& references);
References references_from(const Value& stored);

}  // namespace sortie::job
