#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "engines/engine.hpp"

namespace sortie::cli {

/// Interleaves several nodes' logs, each line behind its node's rank and name. It adds those labels, and a line
/// break where one node interrupts another; it drops nothing. A progress bar's redraws keep their label.
class LogPrinter {
 public:
  /// The jobs of a sweep are always labelled, and nodes if `labelled`. Without labels the bytes pass through as they
  /// are.
  LogPrinter(bool labelled, std::function<void(std::string_view)> write)
      : labelled_(labelled), write_(std::move(write)) {}

  void add(const LogChunk& chunk, Time time);
  /// An unfinished line is held back, so that lines stay whole. For a terminal, this lets go of those that have waited.
  void release_waiting(Time time);
  void finish();

 private:
  struct Node {
    std::string label;
    std::string unfinished;
    Time since;
  };

  using Writer = std::tuple<std::optional<std::size_t>, int, bool>;  ///< job, rank and stream

  void emit(const Writer& writer, std::string_view bytes);

  bool labelled_;
  std::function<void(std::string_view)> write_;
  std::map<Writer, Node> nodes_;
  std::optional<Writer> open_line_of_;
  bool needs_label_ = true;
};

}  // namespace sortie::cli
