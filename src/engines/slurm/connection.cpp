#include "engines/slurm/connection.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/base/environment.hpp"
#include "core/base/random.hpp"
#include "core/base/tool.hpp"

namespace sortie::slurm {
namespace {

/// Whether the user's own settings make ssh share a connection, or name one that is open.
bool shares_connections(const std::string& host) {
  const std::string settings = run_tool({.argv = {"ssh", "-G", "--", host}}).out;
  if (!settings.contains("\ncontrolpath ")) return false;
  if (settings.contains("\ncontrolmaster auto") && !settings.contains("\ncontrolpersist no")) return true;
  return run_tool({.argv = {"ssh", "-O", "check", "--", host}}).exit_code == 0;
}

/// Takes the mark that was left for this process, if any.
fs::path inherited_mark(const std::string& host) {
  for (const auto& line : split(variable(connections_variable).value_or(""), '\n')) {
    if (!line.starts_with(host + " ")) continue;
    const fs::path left = line.substr(host.size() + 1);
    fs::path mark = left.native() + "-taken";
    std::error_code is_gone;
    fs::rename(left, mark, is_gone);
    if (!is_gone) return mark;
  }
  return {};
}

}  // namespace

Connection::Connection(std::string host) : host_(std::move(host)), mark_(inherited_mark(host_)) {
  if (!mark_.empty() || shares_connections(host_)) return;
  std::string folder = "/tmp/sortie-ssh-XXXXXX";  // TMPDIR may be too long for a socket's path
  if (::mkdtemp(folder.data()) == nullptr) throw system_error("create", folder);
  mark_ = fs::path(folder) / "user";
  write_file(mark_, "");
}

Connection::~Connection() {
  if (mark_.empty()) return;
  const fs::path folder = mark_.parent_path();
  const auto is_mark = [](const fs::path& file) { return file.filename().native().starts_with("user"); };
  std::error_code stays;
  fs::remove(mark_, stays);
  try {
    if (std::ranges::any_of(entries_of(folder), is_mark)) return;
    Strings argv = ssh();
    argv.append_range(Strings{"-O", "exit", "--", host_});
    run_tool({.argv = std::move(argv)}, {.timeout = Seconds(5)});
  } catch (...) {
    stays.clear();  // It ends by itself when it has been idle for a while.
  }
  fs::remove(folder / "ssh", stays);
  fs::remove(folder, stays);
}

Strings Connection::ssh() const {
  Strings argv{"ssh", "-T", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes"};
  if (!mark_.empty()) {
    argv.append_range(Strings{"-o", "ControlMaster=auto", "-o", "ControlPersist=600", "-o", "ServerAliveInterval=15",
                              "-S", mark_.parent_path() / "ssh"});
  }
  return argv;
}

Strings Connection::command(const std::string& remote_command) const {
  Strings argv = ssh();
  argv.append_range(Strings{"--", host_, remote_command});
  return argv;
}

std::string Connection::hand_over() const {
  if (mark_.empty()) return "";
  const std::string heirs = mark_.native() + "-heir-" + random_word(8);
  write_file(heirs, "");
  return host_ + " " + heirs + "\n";
}

}  // namespace sortie::slurm
