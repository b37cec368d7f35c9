#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "engines/engine.hpp"

namespace sortie::cli {

/// Passes a job's log on without the frames of a traceback that it has passed before, as when all ranks fail alike.
/// Each exception's own line stays.
class TracebackFolder {
 public:
  explicit TracebackFolder(std::function<void(const LogChunk&)> pass_on) : pass_on_(std::move(pass_on)) {}

  void add(const LogChunk& chunk, Time time);
  /// A traceback is held back until it is whole. This lets go of those that have waited too long.
  void release_waiting(Time time);

 private:
  struct Held {
    LogChunk chunk;
    Time since;
  };

  /// Does nothing while a traceback is unfinished, unless `must`.
  void release(LogChunk& chunk, bool must);

  std::function<void(const LogChunk&)> pass_on_;
  std::map<std::pair<int, bool>, Held> held_;  ///< by rank and stream
  std::set<std::string> shown_;
};

}  // namespace sortie::cli
