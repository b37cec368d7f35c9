#pragma once

#include <string>
#include <string_view>

namespace sortie {

/// With padding, on one line.
std::string to_base64(std::string_view bytes);
/// Reads up to the padding, or to anything else that is no digit.
std::string from_base64(std::string_view text);

}  // namespace sortie
