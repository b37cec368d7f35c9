#include "engines/local/machine.hpp"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"

namespace sortie::local {
namespace {

// Below the kernel's range for outgoing connections, so none of those takes the port before the job binds it, and below
// torchrun's default of 29500.
constexpr int first_port = 20000;
constexpr int port_count = 9000;

template <class Address>
Descriptor bound_socket(int family, const Address& address) {
  Descriptor socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
  if (!socket) throw system_error("create", "a socket");
  if (::bind(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return socket;
}

// An abstract socket serves as a lock: all users see it, and it is released when its process ends.
Descriptor claim(int port) {
  sockaddr_un address{.sun_family = AF_UNIX};
  ("sortie-port-" + std::to_string(port)).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return bound_socket(AF_UNIX, address);
}

bool is_free(int port) {
  return static_cast<bool>(
      bound_socket(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_port = htons(static_cast<in_port_t>(port))}));
}

std::optional<std::int64_t> parent_of(const fs::path& process) {
  try {
    // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
    const std::string stat = read_file(process / "stat");
    const Strings fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    return fields.size() > 2 ? parse_integer(fields[2]) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // it has just ended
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

ReservedPort reserve_port() {
  const auto start = static_cast<int>(random_fraction() * port_count);
  for (int tried = 0; tried < port_count; ++tried) {
    const int port = first_port + ((start + tried) % port_count);
    if (Descriptor claimed = claim(port); claimed && is_free(port)) return {port, std::move(claimed)};
  }
  throw outside_error("local.no-port", "no TCP port from 20000 to 28999 is free");
}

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
