#include "engines/log_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/platform.hpp"

namespace sortie::engines {
namespace {

/// Empty for a line that a crash or a full disk has torn.
std::optional<LogStamp> parse_clock_line(std::string_view line) {
  const auto space = line.find(' ');
  const auto size = parse_integer(line.substr(0, space));
  if (space == std::string_view::npos || !size || *size < 0) return std::nullopt;
  double seconds = 0;
  const auto [end, error] = std::from_chars(line.begin() + space + 1, line.end(), seconds, std::chars_format::fixed);
  const bool is_a_date = seconds > 0 && seconds < 1e10;
  if (error != std::errc() || end != line.end() || !is_a_date) return std::nullopt;
  return LogStamp{static_cast<std::size_t>(*size), time_from_seconds(seconds)};
}

/// Returns how many bytes of `clock` are used up by the chunk, which starts at `offset` of its log.
std::size_t stamp(LogChunk& chunk, std::size_t offset, std::string_view clock) {
  std::size_t used = 0;
  std::size_t stamped = 0;
  for (auto end = clock.find('\n'); end != std::string_view::npos; used = end + 1, end = clock.find('\n', used)) {
    const auto mark = parse_clock_line(clock.substr(used, end - used));
    if (!mark || mark->end <= offset + stamped) continue;
    stamped = std::min(mark->end - offset, chunk.bytes.size());
    chunk.stamps.push_back({stamped, mark->time});
    if (mark->end > offset + stamped) break;
  }
  return used;
}

std::uint64_t size_or_zero(const fs::path& file) {
  std::error_code absent;
  const auto size = fs::file_size(file, absent);
  return absent ? 0 : size;
}

/// A place in the file that is a little before its last `count` lines.
std::uint64_t before_last_lines(const fs::path& file, std::size_t count) {
  constexpr std::uint64_t block = 16 << 10;
  std::uint64_t place = size_or_zero(file);
  for (std::size_t ends = 0; ends <= count && count > 0 && place > 0;) {
    throw_if_interrupted();
    const std::uint64_t size = std::min(place, block);
    place -= size;
    ends += static_cast<std::size_t>(std::ranges::count(read_range(file, place, size), '\n'));
  }
  return place;
}

}  // namespace

std::size_t start_of_last_lines(std::string_view log, std::size_t count) {
  std::size_t start = log.size();
  for (; count > 0 && start > 0; --count) start = log.substr(0, start - 1).rfind('\n') + 1;  // npos + 1 is 0
  return start;
}

std::string clock_line(std::uint64_t size, Time time) {
  return fmt::format("{} {:.3f}\n", size, seconds_since_1970(time));
}

void LogClock::tick() {
  struct stat about{};
  if (::stat(log_.c_str(), &about) != 0 || std::cmp_equal(about.st_size, size_)) return;
  try {
    Descriptor::open(log_.native() + std::string(clock_ending), O_WRONLY | O_CREAT | O_APPEND)
        .write(clock_line(static_cast<std::uint64_t>(about.st_size), modification_time(about)));
    size_ = static_cast<std::uint64_t>(about.st_size);
  } catch (const Error&) {
    size_ = 0;  // so that the next tick tries again
  }
}

void add_to_page(LogPage& page, const std::string& name, LogChunk chunk, std::string_view clock, std::size_t share) {
  const std::string clock_name = name + std::string(clock_ending);
  const auto offset = static_cast<std::size_t>(page.cursor[name].integer());
  const std::size_t used = stamp(chunk, offset, clock);
  page.more = page.more || chunk.bytes.size() == share;
  const std::size_t stamped = chunk.stamps.empty() ? 0 : chunk.stamps.back().end;
  if (clock.size() == clock_share(share) && used > 0 && stamped < chunk.bytes.size()) {
    // The times of the remaining bytes are in the next part of the clock file.
    chunk.bytes.resize(stamped);
    page.more = true;
  }
  page.cursor.set(clock_name, static_cast<std::size_t>(page.cursor[clock_name].integer()) + used);
  page.cursor.set(name, offset + chunk.bytes.size());
  if (!chunk.bytes.empty()) page.chunks.push_back(std::move(chunk));
}

LogPage read_log_files(const fs::path& folder, const Strings& hosts, const Value& cursor, std::optional<int> rank,
                       std::optional<std::size_t> tail) {
  constexpr std::size_t page_bytes = 4 << 20;
  const std::size_t share = std::max<std::size_t>(4096, page_bytes / (rank ? 1 : hosts.size()));
  LogPage page{.cursor = cursor};
  for (int node = 0; std::cmp_less(node, hosts.size()); ++node) {
    if (rank && node != *rank) continue;
    const std::string& host = hosts[static_cast<std::size_t>(node)];
    const auto read_on = [&](const std::string& name, std::size_t limit) {
      return read_range(folder / name, static_cast<std::uint64_t>(page.cursor[name].integer()), limit);
    };
    const std::string name = host + ".log";
    const std::string clock_name = name + std::string(clock_ending);
    if (tail && cursor.is_null()) {
      // The lines before now go without their times.
      page.cursor.set(clock_name, size_or_zero(folder / clock_name));
      page.cursor.set(name, before_last_lines(folder / name, *tail));
    }
    LogChunk chunk{node, host, read_on(name, share)};
    if (chunk.bytes.empty()) continue;
    add_to_page(page, name, std::move(chunk), read_on(clock_name, clock_share(share)), share);
  }
  return page;
}

}  // namespace sortie::engines
