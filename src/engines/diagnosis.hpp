#pragma once

#include <string>

#include "core/base/time.hpp"

namespace sortie {

/// One line of `sortie doctor`.
struct Diagnosis {
  enum class State {
    ok,
    absent,   ///< only some jobs need it
    unknown,  ///< could not check; it blocks nothing
    warning,
    failed,  ///< it is set up, and does not work
  };

  /// How long a tool may take to answer.
  static constexpr Seconds patience{20};

  State state = State::ok;
  std::string detail;
  std::string hint;
  std::string name;  ///< stable: scripts rely on it. `launch` fills it in
};

}  // namespace sortie
