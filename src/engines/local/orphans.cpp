#include "engines/local/orphans.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace sortie::local {
namespace {

std::optional<std::int64_t> parent_of(const fs::path& process) {
  try {
    // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
    const std::string stat = read_file(process / "stat");
    const Strings fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    return fields.size() > 2 ? parse_integer(fields[2]) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // it has just gone
  }
}

/// Returns whether any could be signalled: one that has become root cannot.
bool kill_children() {
  bool any = false;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/proc", ignored)) {
    const auto pid = parse_integer(entry.path().filename().string());
    if (pid && parent_of(entry.path()) == ::getpid() && ::kill(static_cast<pid_t>(*pid), SIGKILL) == 0) any = true;
  }
  return any;
}

}  // namespace

void adopt_orphans() {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw system_error("adopt", "orphaned processes");
}

void kill_all_descendants() {
  while (true) {
    const pid_t reaped = ::waitpid(-1, nullptr, WNOHANG);
    if (reaped < 0 || (reaped == 0 && !kill_children())) return;
    if (reaped == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace sortie::local
