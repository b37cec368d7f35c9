#pragma once

#include <string>

#include "core/base/text.hpp"

namespace sortie {

/// A second base for an `Engine` whose connections a background launcher could not open, having no terminal.
class HandsOver {
 public:
  virtual ~HandsOver() = default;

  /// Keeps them open for one more process, which finds them through these variables.
  virtual Named<std::string> hand_over() = 0;
};

}  // namespace sortie
