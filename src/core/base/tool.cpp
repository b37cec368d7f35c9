#include "core/base/tool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "core/base/interrupt.hpp"
#include "core/base/platform.hpp"

namespace sortie {
namespace {

/// Kills the child unless it was seen to exit.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (exit_code_) return;
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  std::optional<int> exit_code() {
    if (int status = 0; !exit_code_ && ::waitpid(pid_, &status, WNOHANG) == pid_) exit_code_ = exit_code_of(status);
    return exit_code_;
  }

 private:
  pid_t pid_;
  std::optional<int> exit_code_;
};

// A file in memory: the tool reads at its own pace, and a password never touches a disk.
Descriptor input_of(const ToolOptions& options) {
  if (!options.input_file.empty()) return Descriptor::open(options.input_file, O_RDONLY);
  Descriptor file = make_file_in_memory("a tool's input");
  file.write(options.input);
  ::lseek(file.number(), 0, SEEK_SET);
  return file;
}

// "docker build", but never the later arguments, which may be long or private.
std::string title_of(const Command& command) {
  const bool has_verb = command.argv.size() > 1 && is_made_of_alnum(command.argv[1]);
  return has_verb ? command.argv[0] + " " + command.argv[1] : command.argv.at(0);
}

/// Hands on what has come, and closes the stream at its end.
void drain(Descriptor& stream, const std::function<void(std::string_view)>& take) {
  std::array<char, 65536> buffer;
  if (const auto count = stream.read(buffer); count > 0) {
    take({buffer.data(), count});
  } else {
    stream.close();
  }
}

}  // namespace

ToolResult run_tool(const Command& command, const ToolOptions& options) {
  const Descriptor input = input_of(options);
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  // The tool dies with us. Otherwise an orphaned kubectl could submit a job that was reported as never sent.
  Child child(spawn(command, {.input = input.number(),
                              .output = out.writer.number(),
                              .errors = err.writer.number(),
                              .signal_when_orphaned = SIGTERM}));
  out.writer.close();
  err.writer.close();

  ToolResult result;
  const auto take_output = [&](std::string_view bytes) {
    if (options.on_output) return options.on_output(bytes);
    result.out += bytes;
  };
  const auto take_errors = [&](std::string_view bytes) {
    if (options.on_errors) options.on_errors(bytes);
    result.err += bytes;
  };
  const auto deadline = std::chrono::steady_clock::now() + options.timeout;
  while (true) {
    // The end is the tool's exit, not its streams' end: ssh leaves a master process that holds them open.
    const auto exit_code = child.exit_code();
    std::array watched{pollfd{.fd = out.reader.number(), .events = POLLIN},
                       pollfd{.fd = err.reader.number(), .events = POLLIN}};
    const int ready = ::poll(watched.data(), watched.size(), exit_code ? 0 : (out.reader || err.reader) ? 20 : 1);
    throw_if_interrupted();
    if (watched[0].revents != 0) drain(out.reader, take_output);
    if (watched[1].revents != 0) drain(err.reader, take_errors);
    if (exit_code && ready == 0) {
      result.exit_code = *exit_code;
      return result;
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw outside_error(Cause::transient, "system.timeout",
                          fmt::format("`{}` did not finish within {}", title_of(command), human(options.timeout)),
                          std::string(trim(result.err)));
    }
  }
}

Error tool_error(const Command& command, const ToolResult& result, std::string hint) {
  constexpr std::size_t most = 2000;
  std::string_view words = trim(trim(result.err).empty() ? result.out : result.err);
  if (words.size() > most) words.remove_prefix(words.size() - most);
  return outside_error(
      Cause::transient, "system.tool-failed",
      fmt::format("`{}` exited {}{}{}", title_of(command), result.exit_code, words.empty() ? "" : ": ", words),
      std::move(hint));
}

std::string tool_output(const Command& command, const ToolOptions& options) {
  ToolResult result = run_tool(command, options);
  if (result.exit_code != 0) throw tool_error(command, result);
  return std::move(result.out);
}

}  // namespace sortie
