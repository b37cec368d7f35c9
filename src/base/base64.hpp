#pragma once

#include <string>
#include <string_view>

namespace sortie {

/// With padding, on one line.
std::string to_base64(std::string_view bytes);

}  // namespace sortie
