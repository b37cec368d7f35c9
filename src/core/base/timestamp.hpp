#pragma once

#include <optional>
#include <string>

#include "core/base/time.hpp"

namespace sortie {

/// RFC 3339, such as 2026-01-02T03:04:05.678Z or with an offset. Without a zone it is UTC.
std::optional<Time> parse_timestamp(const std::string& text);

}  // namespace sortie
