#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engines/engine.hpp"

namespace sortie::engines {

/// One page of the files `folder`/HOST.log, as `Engine::logs` gives it. `hosts` are in rank order.
LogPage read_log_files(const fs::path& folder, const Strings& hosts, const Value& cursor, std::optional<int> rank,
                       std::optional<std::size_t> tail = std::nullopt);

/// Where the last `count` lines of a log begin. Only a line feed ends a line, and the last need not have one.
std::size_t start_of_last_lines(std::string_view log, std::size_t count);

// A log file keeps the job's exact bytes, so their times are in a file beside it: its clock. Each line of that is
// `SIZE SECONDS`, and says that the log had that many bytes at that time. Slurm's attempt.sh writes the same form.

inline constexpr std::string_view clock_ending = ".times";

std::string clock_line(std::uint64_t size, Time time);

/// Keeps the clock of a log that another process writes.
class LogClock {
 public:
  explicit LogClock(fs::path log) : log_(std::move(log)) {}

  /// Adds a line if the log has grown. It never fails: a job goes on without its clock.
  void tick();

 private:
  fs::path log_;
  std::uint64_t size_ = 0;
};

/// How much of a clock to read with `log_bytes` of its log.
constexpr std::size_t clock_share(std::size_t log_bytes) { return log_bytes / 4; }

/// Adds a piece of a log file to a page, with its stamps, and moves the cursor past it. Both `chunk` and `clock` were
/// read from where the cursor stood, under `name` and under `name` with `clock_ending`: at most `share` bytes of the
/// one, and `clock_share(share)` of the other.
void add_to_page(LogPage& page, const std::string& name, LogChunk chunk, std::string_view clock, std::size_t share);

}  // namespace sortie::engines
