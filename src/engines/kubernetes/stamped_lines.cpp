#include "engines/kubernetes/stamped_lines.hpp"

#include <algorithm>
#include <vector>

#include "core/base/time.hpp"
#include "engines/kubernetes/kinds.hpp"

namespace sortie::kubernetes {
namespace {

struct Line {
  std::string_view stamp;
  std::string_view text;
};

std::vector<Line> lines_of(std::string_view stamped, bool whole) {
  std::vector<Line> lines;
  while (!stamped.empty()) {
    const auto end = stamped.find('\n');
    if (end == std::string_view::npos && !whole) break;
    const std::string_view line = stamped.substr(0, end);
    stamped.remove_prefix(std::min(line.size() + 1, stamped.size()));
    const auto space = line.find(' ');
    // The kubelet reports a log that has gone as a line of its own, without a stamp.
    const bool has_stamp = space != std::string_view::npos && space > 10 && line[4] == '-' && line[10] == 'T';
    if (has_stamp) lines.push_back({line.substr(0, space), line.substr(space + 1)});
  }
  return lines;
}

}  // namespace

LogChunk take_new_lines(std::string_view stamped, Bookmark& bookmark, bool whole) {
  const std::vector<Line> lines = lines_of(stamped, whole);
  int seen = 0;
  auto next = std::ranges::find_if(
      lines, [&](const Line& line) { return line.stamp == bookmark.stamp && ++seen == bookmark.repeats; });
  LogChunk taken;
  if (next != lines.end()) {
    ++next;
  } else {
    next = std::ranges::find_if(lines, [&](const Line& line) { return line.stamp > bookmark.stamp; });
    if (next != lines.end() && !bookmark.stamp.empty()) taken.bytes = rotation_mark;
  }
  if (next == lines.end()) return taken;
  for (; next != lines.end(); ++next) {
    if (next->text == opening_line) continue;
    taken.bytes.append(next->text).push_back('\n');
    const auto time = parse_timestamp(std::string(next->stamp));
    if (!time) continue;
    if (!taken.stamps.empty() && taken.stamps.back().time == *time) taken.stamps.pop_back();
    taken.stamps.push_back({taken.bytes.size(), *time});
  }
  bookmark = {std::string(lines.back().stamp),
              static_cast<int>(std::ranges::count(lines, lines.back().stamp, &Line::stamp))};
  return taken;
}

bool has_lines(std::string_view stamped) { return !lines_of(stamped, true).empty(); }

bool lacks_its_beginning(std::string_view stamped, bool has_opening_line, Time started) {
  constexpr std::size_t long_log = 64 << 10;
  constexpr Seconds well_after{3};
  const std::vector<Line> lines = lines_of(stamped, true);
  if (has_opening_line) return !std::ranges::contains(lines, opening_line, &Line::text);
  return stamped.size() > long_log && !lines.empty() &&
         parse_timestamp(std::string(lines.front().stamp)) > started + well_after;
}

}  // namespace sortie::kubernetes
