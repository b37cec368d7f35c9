#pragma once

#include <span>
#include <vector>

#include "engines/engine.hpp"

namespace sortie {

struct LogRequest {
  RunRef run;
  LogQuery query;
};

/// A second base for an `Engine` that can read the logs of many runs in one call.
class JointLogs {
 public:
  virtual ~JointLogs() = default;

  /// A page for each of the first requests: at least one, and a few MiB in all. Only the last may have `more`.
  virtual std::vector<LogPage> logs_of(std::span<const LogRequest> requests) = 0;
};

}  // namespace sortie
