#pragma once

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/config/read.hpp"
#include "support/findings.hpp"

namespace sortie::config {

inline Value parsed(std::string text) { return parse({.name = "job.yaml", .text = std::move(text)}); }

/// "LINE:COLUMN+WIDTH".
inline std::string shown(const Position& position) {
  return fmt::format("{}:{}+{}", position.line, position.column, position.width);
}

inline std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  for (; times > 0; --times) text += piece;
  return text;
}

}  // namespace sortie::config
