#include "core/base/background.hpp"

#include <sys/wait.h>

#include <cerrno>
#include <system_error>
#include <thread>

namespace sortie {

void spawn_in_background(const Command& command, const Descriptor& log, int lock) {
  const pid_t child =
      spawn(command, {.output = log.number(), .errors = log.number(), .own_session = true, .inherited = {lock}});
  // A process that starts many, such as a sweep's driver or a user of the library, would gather zombies.
  try {
    std::thread([child] {
      while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
      }
    }).detach();
  } catch (const std::system_error&) {
    return;  // The command has started, and that must not look like a failure.
  }
}

}  // namespace sortie
