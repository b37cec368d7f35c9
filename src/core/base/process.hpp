#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/base/descriptor.hpp"
#include "core/base/text.hpp"
#include "core/base/time.hpp"

namespace sortie {

/// A program and its arguments. No shell reads them.
struct Command {
  Strings argv;
  Named<std::string> set;  ///< variables on top of ours; the last of a name wins
  Strings unset;           ///< variables of ours to leave out
  fs::path folder;         ///< the working folder; ours when empty
};

/// Where a child's standard streams go (-1 is /dev/null), and how it is tied to us.
struct Wiring {
  int input = -1;
  int output = -1;
  int errors = -1;
  bool own_session = false;      ///< setsid: the terminal's signals do not reach it
  int signal_when_orphaned = 0;  ///< sent to the child when the calling thread dies
  std::vector<int> inherited;    ///< further descriptors that stay open, under their own numbers
};

/// Looks along `path`, by default our own PATH. A name with a slash is taken as it is.
std::optional<fs::path> find_program(const std::string& name, const std::optional<std::string>& path = std::nullopt);

/// Starts the command. A missing program is an outside Error with the code `system.missing-program`.
pid_t spawn(const Command& command, const Wiring& wiring);
/// The exit code as a shell gives it, from waitpid's status: 128 + N after signal N.
int exit_code_of(int wait_status);
int wait_for_exit(pid_t child);

/// Starts a command that may outlive us, with its output in `log`. `lock` is the one further descriptor that it gets.
void spawn_in_background(const Command& command, const Descriptor& log, int lock);

}  // namespace sortie
