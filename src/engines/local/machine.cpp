#include "engines/local/machine.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/platform.hpp"
#include "core/base/random.hpp"

namespace sortie::local {
namespace {

// Below the kernel's range for outgoing connections, so none of those takes the port before the job binds it, and below
// torchrun's default of 29500.
constexpr int first_port = 20000;
constexpr int port_count = 9000;

bool is_free(int port) {
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(static_cast<in_port_t>(port))};
  return ::bind(make_socket(AF_INET).number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

/// Returns whether any could be signalled: one that has become root cannot.
bool kill_children() {
  bool any = false;
  for (const pid_t child : child_processes()) any = ::kill(child, SIGKILL) == 0 || any;
  return any;
}

}  // namespace

ReservedPort reserve_port() {
  const auto start = static_cast<int>(random_fraction() * port_count);
  for (int tried = 0; tried < port_count; ++tried) {
    const int port = first_port + ((start + tried) % port_count);
    Descriptor claimed = lock_name("sortie-port-" + std::to_string(port));
    if (claimed && is_free(port)) return {port, std::move(claimed)};
  }
  throw outside_error("local.no-port", "no TCP port from 20000 to 28999 is free");
}

void kill_all_descendants() {
  while (true) {
    const pid_t reaped = ::waitpid(-1, nullptr, WNOHANG);
    if (reaped < 0 || (reaped == 0 && !kill_children())) return;
    if (reaped == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace sortie::local
