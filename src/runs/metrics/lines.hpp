#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engines/engine.hpp"

namespace sortie::metrics {

struct Line {
  std::string_view text;
  std::optional<Time> time;
  int node = 0;
  int source = 0;  ///< tells a job's logs apart, since a node may have two
};

/// Cuts the pieces of one job's log into lines as a terminal would show them: each state of a progress bar is a line,
/// and colours are left out. A line loses what is past 64 KiB.
class LineCutter {
 public:
  /// `latest` is the time given to lines that the log's time stamps do not cover yet.
  LineCutter(Time latest, std::function<void(const Line&)> on_line) : latest_(latest), on_line_(std::move(on_line)) {}

  void add(const LogChunk& chunk);
  /// Hands over each log's last line, if it has no end.
  void finish();

 private:
  struct Log {
    std::string unfinished;
    Line line;
  };

  void add_bytes(Log& log, std::string_view bytes, std::optional<Time> time);
  void hand_over(Log& log, std::string_view text, bool may_have_escapes);

  Time latest_;
  std::function<void(const Line&)> on_line_;
  std::map<int, Log> logs_;
};

/// The text without a terminal's escape sequences.
std::string without_escapes(std::string_view text);

inline constexpr std::string_view traceback_header = "Traceback (most recent call last):";

/// What PyTorch or mpirun has put before a rank's line, such as `[rank1]: `. It may be empty.
std::string_view rank_label_of(std::string_view line);

}  // namespace sortie::metrics
