#include "engines/local/port.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "core/base/error.hpp"
#include "core/base/random.hpp"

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

// An abstract socket is a lock that all users of one network see, and that goes with its process.
Descriptor claim(int port) {
  sockaddr_un address{.sun_family = AF_UNIX};
  ("sortie-port-" + std::to_string(port)).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return bound_socket(AF_UNIX, address);
}

bool is_free(int port) {
  return static_cast<bool>(
      bound_socket(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_port = htons(static_cast<in_port_t>(port))}));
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

}  // namespace sortie::local
