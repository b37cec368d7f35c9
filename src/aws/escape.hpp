#pragma once

#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace sortie::aws {

/// Percent-encodes all but letters, digits, `-._~` and the characters of `keep`, as SigV4 wants it.
std::string url_escape(std::string_view text, std::string_view keep = {});
/// The reverse, with `+` as a space, which is how S3 lists keys.
std::string url_unescape(std::string_view text);
/// `a=1&b=2`, escaped.
std::string query_string(const Named<std::string>& parameters);

}  // namespace sortie::aws
