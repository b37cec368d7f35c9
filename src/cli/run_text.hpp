#pragma once

#include <optional>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/log_printer.hpp"
#include "cli/traceback_folder.hpp"
#include "runs/follow.hpp"
#include "runs/report/log_ends.hpp"

namespace sortie::cli {

Exit exit_for(const Status& status);

/// "4m12s": from its start to its end, or until now. Empty before it starts.
std::string time_taken(const Status& status);

/// `key=value` for each value that a sweep has set.
std::string varied_text(const Value& varied);

/// The run as a result: JSON, or a few labelled lines.
void print_status(const Run& run, const Status& status, Console& console);

/// How the run ended, after its logs: a line on standard error, with what the reason adds to the log that was shown.
void say_end(const Run& run, const Status& status, Console& console, std::string_view log_shown = {});
/// The same, and the run's JSON.
void print_end(const Run& run, const Status& status, Console& console, std::string_view log_shown = {});

/// Follows a run without its logs.
Status await_end(const Run& run, Engines& engines, Console& console);

struct ViewOptions {
  enum class Logs { none, exact, each_traceback_once };

  Logs logs = Logs::none;
  std::optional<int> rank;
  std::optional<std::size_t> tail;
};

/// Shows a run's changes of state, and its logs if asked, while it is followed.
class RunView {
 public:
  RunView(const Run& run, Console& console, const ViewOptions& options);
  RunView(const RunView&) = delete;
  RunView& operator=(const RunView&) = delete;
  /// Finishes, so that an error or Ctrl-C loses no line that was held back.
  ~RunView();

  runs::Watcher watcher();
  /// Prints the lines that were still unfinished.
  void finish();
  /// The end of each node's.
  [[nodiscard]] std::string log_shown() const { return ends_.bytes(); }

 private:
  Console& console_;
  ViewOptions options_;
  bool is_sweep_;
  LogPrinter printer_;
  TracebackFolder folder_;
  report::LogEnds ends_;
};

struct Attendance {
  bool detach = false;
  bool logs = false;
};

/// What follows a submission: says how to come back to the run, or follows it to its end.
Exit attend(const Run& run, Attendance attendance, Engines& engines, Console& console);

}  // namespace sortie::cli
