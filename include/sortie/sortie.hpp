/// Sortie's C++ library: checks, plans and launches training jobs, as the `sortie` program does. It needs C++17.
///
/// It prints nothing and handles no signal. Whatever stops the work throws `sortie::Error`. A callback's own exception
/// ends the call and passes through; the job goes on. The manual is docs/library.md.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sortie::v1 {

/// Such as "0.1.0".
std::string_view version();

enum class Severity { error, warning, note };

/// Something to know about a job, or the cause of a failure.
struct Finding {
  Severity severity = Severity::error;
  std::string code;  ///< stable, such as `job.unknown-key`
  std::string key;   ///< dotted
  std::string message;
  std::string hint;
  std::string file;
  int line = 0;  ///< from 1; 0 when it has no place
  int column = 0;
};

/// `file:line:column: severity: key: message [code]`, and the hint on a line of its own.
std::string to_string(const Finding& finding);

/// `what()` gives all the findings.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    input,    ///< a mistake in the job or the call; nothing was submitted
    outside,  ///< an engine, a tool, the network or the disk failed
  };

  Error(Kind kind, std::vector<Finding> findings);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::vector<Finding>& findings() const { return *findings_; }

 private:
  Kind kind_;
  std::shared_ptr<const std::vector<Finding>> findings_;  // Copying an exception must not throw.
};

struct Options {
  std::string on;                      ///< a target of the job, or a back end
  std::vector<std::string> overrides;  ///< each `dotted.key=value`
  std::vector<std::string> allow;      ///< codes, or groups of them, to treat as warnings
  /// Hears of slow work, as whole lines or a tool's own output. It may be called from any thread, one call at a time,
  /// and must not throw.
  std::function<void(std::string_view text)> on_progress;
};

/// A job file as it was read, with its options. It may be a sweep.
class Job {
 public:
  struct Content;
  explicit Job(std::shared_ptr<const Content> content) : content_(std::move(content)) {}
  [[nodiscard]] const Content& content() const { return *content_; }

 private:
  std::shared_ptr<const Content> content_;
};

struct Plan {
  std::vector<Finding> findings;  ///< warnings and notes
  std::string json;               ///< what `sortie plan --json` prints
};

enum class State { submitting, queued, starting, running, succeeded, failed, stopped, unknown };
std::string_view to_string(State state);

struct Status {
  State state = State::unknown;
  std::optional<int> exit_code;
  std::string reason;  ///< why it waits, failed or was stopped
  std::string json;    ///< the run's JSON, as from `sortie wait --json`
};

/// A piece of one node's log: any bytes, which need not end a line. They last until the callback returns.
struct LogPiece {
  int node = 0;  ///< its rank
  std::string_view bytes;
  std::optional<std::size_t> job;  ///< in a sweep, the job's index
};
using LogReader = std::function<void(const LogPiece&)>;

enum class Stop {
  graceful,  ///< SIGTERM, and the job's `stop_grace` to save
  kill,
};

/// A submitted job. It goes on when this handle, or the whole program, is gone.
class Run {
 public:
  struct Content;
  explicit Run(std::shared_ptr<const Content> content) : content_(std::move(content)) {}

  [[nodiscard]] const std::string& id() const;
  /// The engine's name for the job.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& backend() const;
  [[nodiscard]] const std::filesystem::path& folder() const;

  /// Asks the engine. The state is `unknown` when it gives no clear answer.
  [[nodiscard]] Status status() const;
  /// Until the run has ended, or its state has stayed unknown. A job that fails is an answer, and no Error.
  [[nodiscard]] Status wait(const LogReader& read = {}) const;
  /// Hands over the log so far.
  void logs(const LogReader& read) const;
  /// Asks the engine to stop the run, and does not wait. A run that has ended is left as it is.
  void stop(Stop how = Stop::graceful) const;
  /// Puts the results of a run that has ended in `folder`/model and `folder`/output.
  void fetch(const std::filesystem::path& folder) const;

 private:
  std::shared_ptr<const Content> content_;
};

/// Reads a YAML or JSON job file. Only one that cannot be parsed is an Error here.
Job load(const std::filesystem::path& file, const Options& options = {});
/// The same from text, whose paths start from the working folder.
Job load_text(std::string text, const Options& options = {});

enum class Reach {
  offline,
  online,  ///< also ask the engine whether it would take the job
};

/// All findings, errors included. It changes nothing.
std::vector<Finding> check(const Job& job, Reach reach = Reach::offline);
/// What `submit` would send. Offline. A job with errors is an input Error.
Plan plan(const Job& job);
/// Checks the job, packs it and sends it to its engine, once. Its warnings go to `on_progress`.
Run submit(const Job& job);
/// The run with this id, start of an id or name, or `last`. With `options.on`, also a job that Sortie did not start.
Run attach(const std::string& run, const Options& options = {});

}  // namespace sortie::v1

// Inside the library, `sortie::Run` and the like are the private types.
#ifndef SORTIE_LIBRARY_BUILD
namespace sortie {
using namespace v1;
}
#endif
