#pragma once

#include <optional>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/log_printer.hpp"
#include "runs/follow.hpp"

namespace sortie::cli {

Exit exit_for(const Status& status);

/// "4m12s": from its start to its end, or until now. Empty before it starts.
std::string time_taken(const Status& status);

/// `key=value` for each value that a sweep has set.
std::string varied_text(const Value& varied);

/// The run as a result: JSON, or a few labelled lines.
void print_status(const Run& run, const Status& status, Console& console);

/// How the run ended, after its logs: JSON, or a line on standard error with the reason.
void print_end(const Run& run, const Status& status, Console& console);

/// Shows a run's changes of state, and its logs if asked, while it is followed.
class RunView {
 public:
  RunView(const Run& run, Console& console, bool with_logs, std::optional<int> rank = std::nullopt);
  RunView(const RunView&) = delete;
  RunView& operator=(const RunView&) = delete;
  /// Finishes, so that an error or Ctrl-C loses no line that was held back.
  ~RunView();

  runs::Watcher watcher();
  /// Prints the lines that were still unfinished.
  void finish() { printer_.finish(); }

 private:
  Console& console_;
  bool with_logs_;
  std::optional<int> rank_;
  LogPrinter printer_;
};

struct Attendance {
  bool detach = false;
  bool logs = false;
};

/// What follows a submission: says how to come back to the run, or follows it to its end.
Exit attend(const Run& run, Attendance attendance, Engines& engines, Console& console);

}  // namespace sortie::cli
