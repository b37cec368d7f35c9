#pragma once

#include <map>
#include <string>

#include "engines/engine.hpp"

namespace sortie::report {

/// Keeps the end of each node's log.
class LogEnds {
 public:
  void add(const LogChunk& chunk);

  /// By node, as a terminal would show them: of the nodes whose logs tell of the failure, or else of the first.
  [[nodiscard]] Named<std::string> telling(const std::string& reason) const;
  /// All of them, as they were written.
  [[nodiscard]] std::string bytes() const;

 private:
  struct End {
    std::string host;
    std::string bytes;
    bool is_cut = false;
  };

  std::map<std::pair<int, bool>, End> ends_;
};

/// A run's reason for a reader who has just seen `log`: its first line, the exception, and what the log lacks.
std::string reason_beside(std::string_view reason, std::string_view log);

}  // namespace sortie::report
