#pragma once

#include <string>
#include <string_view>

namespace sortie {

/// Undoes a URL's `%XX`. Any other `%` stays.
std::string percent_decoded(std::string_view text);

}  // namespace sortie
