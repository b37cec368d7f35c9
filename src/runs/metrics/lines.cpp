#include "runs/metrics/lines.hpp"

#include <algorithm>
#include <utility>

namespace sortie::metrics {
namespace {

constexpr std::size_t longest_line = 64 << 10;
constexpr char escape = '\x1b';

/// Removes one sequence of ECMA-48 from a text that follows an escape character.
void skip_sequence(std::string_view& text) {
  if (text.starts_with(']')) {
    // This sequence sets a title or a link, and ends at a bell or another escape.
    text.remove_prefix(std::min(text.find_first_of("\a\x1b\n"), text.size()));
    if (text.starts_with('\a')) text.remove_prefix(1);
    return;
  }
  const char last_parameter = text.starts_with('[') ? '?' : '/';
  if (text.starts_with('[')) text.remove_prefix(1);
  while (!text.empty() && text.front() >= ' ' && text.front() <= last_parameter) text.remove_prefix(1);
  if (!text.empty() && text.front() > last_parameter) text.remove_prefix(1);
}

}  // namespace

std::string without_escapes(std::string_view text) {
  std::string plain;
  for (auto at = text.find(escape); at != std::string_view::npos; at = text.find(escape)) {
    plain += text.substr(0, at);
    text.remove_prefix(at + 1);
    skip_sequence(text);
  }
  return plain += text;
}

std::string_view rank_label_of(std::string_view line) {
  if (!line.starts_with("[rank") && !line.starts_with("[1,")) return {};
  const auto colon = line.find(':');
  if (colon == std::string_view::npos || !is_made_of_alnum(line.substr(0, colon), "[],<>")) return {};
  return line.substr(0, colon + (line.starts_with("[rank") && line.substr(colon).starts_with(": ") ? 2 : 1));
}

void LineCutter::add(const LogChunk& chunk) {
  const int source = (2 * chunk.rank) + (chunk.is_error_stream ? 1 : 0);
  Log& log = logs_[source];
  log.line.node = chunk.rank;
  log.line.source = source;
  const std::string_view bytes = chunk.bytes;
  std::size_t start = 0;
  for (const auto& [end, time] : chunk.stamps) {
    add_bytes(log, bytes.substr(start, end - start), time);
    start = end;
  }
  if (start < bytes.size()) add_bytes(log, bytes.substr(start), log.line.time ? std::optional(latest_) : std::nullopt);
}

void LineCutter::add_bytes(Log& log, std::string_view bytes, std::optional<Time> time) {
  // A machine's clock may be set back, and a later attempt may run on another.
  log.line.time = std::max(log.line.time, time);
  const bool has_escapes = bytes.contains(escape);
  // Each of the two is searched for once in any byte, at memchr's speed.
  std::size_t next_feed = bytes.find('\n');
  std::size_t next_return = bytes.find('\r');
  std::size_t start = 0;
  while (true) {
    const std::size_t end = std::min(next_feed, next_return);
    const auto text = bytes.substr(start, std::min(end - start, longest_line - log.unfinished.size()));
    if (end == std::string_view::npos) {
      log.unfinished += text;
      return;
    }
    if (log.unfinished.empty()) {
      hand_over(log, text, has_escapes);
    } else {
      hand_over(log, log.unfinished += text, true);
      log.unfinished.clear();
    }
    start = end + 1;
    (end == next_feed ? next_feed : next_return) = bytes.find(bytes[end], start);
  }
}

void LineCutter::hand_over(Log& log, std::string_view text, bool may_have_escapes) {
  if (text.empty()) return;
  std::string plain;
  if (may_have_escapes && text.contains(escape)) text = plain = without_escapes(text);
  Line line = log.line;
  line.text = text;
  on_line_(line);
}

void LineCutter::finish() {
  for (auto& [source, log] : logs_) hand_over(log, std::exchange(log.unfinished, {}), true);
}

}  // namespace sortie::metrics
