#pragma once

#include <string>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace sortie::slurm {

/// Lists the connections that a process inherits: a line for each, as `Connection::hand_over` gives it.
inline constexpr const char* connections_variable = "SORTIE_SSH_CONNECTIONS";

/// One ssh connection for many calls: the user's own if they have set one up, else an inherited or a new one.
class Connection {
 public:
  explicit Connection(std::string host);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// The last process that uses a connection of ours closes it.
  ~Connection();

  /// The first call logs in.
  [[nodiscard]] Strings command(const std::string& remote_command) const;
  /// Empty for the user's own.
  [[nodiscard]] std::string hand_over() const;

 private:
  [[nodiscard]] Strings ssh() const;

  std::string host_;
  /// A file that stands for this process, beside the socket. Empty for the user's own connection.
  fs::path mark_;
};

}  // namespace sortie::slurm
