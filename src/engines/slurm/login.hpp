#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/files.hpp"
#include "core/base/tool.hpp"
#include "engines/slurm/connection.hpp"

namespace sortie::slurm {

/// One call of shell/login.sh.
struct Call {
  Strings words;
  Named<std::string> exported;  ///< they travel on standard input, so they are in no argument and no file
  std::string data;             ///< the call's standard input
  bool is_slow = false;         ///< it takes as long as its files are large
  std::string cluster;          ///< the one to ask; empty leaves that to the user's settings
};

struct Answer {
  int exit_code = 0;
  std::string errors;
  Named<std::string> records;

  /// The first record of that name; empty when there is none.
  [[nodiscard]] std::string record(std::string_view name) const;
  [[nodiscard]] bool has_record(std::string_view name, std::string_view content) const;
  /// Whether Slurm failed to authenticate us, and so has done nothing.
  [[nodiscard]] bool lacks_keys() const;
};

using Sink = std::function<void(std::string_view)>;

/// The machine that has Slurm's commands and sees the cluster's files: this one, or one behind the user's `ssh`.
/// Threads may share it.
class Login {
 public:
  explicit Login(std::optional<std::string> host) : host_(std::move(host)) {}

  /// Returns the answer whatever the call's exit code. Only a failure to get one is an Error.
  Answer attempt(const Call& call);
  /// For a call that must succeed.
  Answer ask(const Call& call);
  /// Remembers the answer, so that a sweep's jobs share it. Only the call's words count.
  Answer ask_once(const Call& call);
  /// The call's standard input is what `produce` gives its sink, by way of a file below `scratch`.
  Answer upload(const Strings& words, const fs::path& scratch, const std::function<void(const Sink&)>& produce);
  void download(const Strings& words, const Sink& sink);
  /// A call that talks to the user: it has the command's standard streams, with the input as descriptor 9.
  Command command_with_streams(const Strings& words, bool has_terminal);

  /// The name of that machine's own cluster. Empty where it has no `scontrol`.
  std::string cluster();
  /// As `Connection::hand_over`.
  [[nodiscard]] std::string hand_over() const { return connection_ ? connection_->hand_over() : ""; }

  [[nodiscard]] Error failure(const Answer& answer) const;

 private:
  Answer run(ToolOptions options, const Sink& sink);
  Answer run_for_records(ToolOptions options);
  [[nodiscard]] std::string opening() const;
  std::string text_of(const Call& call);

  std::optional<std::string> host_;
  std::optional<Connection> connection_;
  std::mutex connecting_;  ///< held throughout the first call, which logs in
  bool is_connected_ = false;
  std::mutex remembering_;
  std::map<Strings, Answer> remembered_;
};

/// One Login for each host, shared with all other Logins that exist, so that a command connects to each once.
class Logins {
 public:
  Login& at(const std::optional<std::string>& host);
  /// The value of `connections_variable` for a background launcher.
  [[nodiscard]] std::string hand_over() const;

 private:
  std::map<std::optional<std::string>, std::shared_ptr<Login>> used_;
};

/// "NAME SIZE\nBYTES" again and again. Empty when the text is cut short or is something else.
std::optional<Named<std::string>> parse_records(std::string_view text);

}  // namespace sortie::slurm
