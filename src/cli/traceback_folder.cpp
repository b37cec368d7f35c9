#include "cli/traceback_folder.hpp"

#include <vector>

#include "runs/metrics/lines.hpp"

namespace sortie::cli {
namespace {

using metrics::traceback_header;

/// The tracebacks of one label. Ranks without a label share one, and their lines may alternate.
struct Tracebacks {
  std::vector<std::size_t> headers;  ///< as places among the lines
  std::vector<std::size_t> frames;
  std::size_t ended = 0;
};

/// The rank's label at the start of a line, or for a header, after whatever a progress bar has left there.
std::string_view label_on(std::string_view line) {
  const auto bracket = line.ends_with(traceback_header) ? line.rfind('[') : 0;
  return bracket == std::string_view::npos ? "" : metrics::rank_label_of(line.substr(bracket));
}

/// The last of `lines` is the one without an end. `are_whole` tells whether each traceback has its exception.
std::vector<Tracebacks> tracebacks_in(const Strings& lines, bool& are_whole) {
  std::vector<Tracebacks> whole;
  std::map<std::string_view, Tracebacks> open;
  for (std::size_t place = 0; place + 1 < lines.size(); ++place) {
    const std::string_view line = lines[place];
    const std::string_view label = label_on(line);
    if (line.ends_with(traceback_header)) {
      open[label].headers.push_back(place);
    } else if (const auto own = open.find(label); own == open.end()) {
      continue;
    } else if (line.substr(label.size()).starts_with(' ')) {
      own->second.frames.push_back(place);
    } else if (++own->second.ended == own->second.headers.size()) {
      whole.push_back(std::move(open.extract(own).mapped()));
    }
  }
  are_whole = open.empty();
  return whole;
}

/// The places of one traceback's frames. Empty when tracebacks that alternate are not all alike.
std::vector<std::size_t> one_copy_of(const Tracebacks& tracebacks, const Strings& lines) {
  const std::size_t copies = tracebacks.headers.size();
  std::map<std::string_view, std::size_t> counts;
  std::vector<std::size_t> places;
  for (const std::size_t place : tracebacks.frames) {
    if (counts[lines[place]]++ % copies == 0) places.push_back(place);
  }
  if (places.size() * copies != tracebacks.frames.size()) places.clear();
  return places;
}

}  // namespace

void TracebackFolder::add(const LogChunk& chunk, Time time) {
  constexpr std::size_t most_held = 8 << 20;
  Held& held = held_[{chunk.rank, chunk.is_error_stream}];
  if (!held.chunk.bytes.empty()) {
    held.chunk.bytes += chunk.bytes;
  } else if (chunk.bytes.contains(traceback_header)) {
    held = {chunk, time};
  } else {
    return pass_on_(chunk);
  }
  release(held.chunk, held.chunk.bytes.size() > most_held);
}

void TracebackFolder::release_waiting(Time time) {
  constexpr Seconds longest_wait(1);
  for (auto& [writer, held] : held_) {
    if (!held.chunk.bytes.empty() && held.since <= time - longest_wait) release(held.chunk, true);
  }
}

void TracebackFolder::release(LogChunk& chunk, bool must) {
  Strings lines = split(chunk.bytes, '\n');
  bool are_whole = false;
  const auto found = tracebacks_in(lines, are_whole);
  if (!are_whole && !must) return;
  std::set<std::size_t> dropped;
  for (const Tracebacks& tracebacks : found) {
    const auto copy = one_copy_of(tracebacks, lines);
    if (copy.empty()) continue;
    std::string frames;
    for (const std::size_t place : copy) frames += lines[place].substr(label_on(lines[place]).size()) + "\n";
    dropped.insert_range(tracebacks.frames);
    dropped.insert(tracebacks.headers.begin() + 1, tracebacks.headers.end());
    if (shown_.insert(frames).second) {
      for (const std::size_t place : copy) dropped.erase(place);
    } else {
      std::string& header = lines[tracebacks.headers.front()];
      header = replace_all(header, traceback_header, "(the same frames as before)");
    }
  }
  LogChunk folded{chunk.rank, chunk.host, "", chunk.job, {}, chunk.is_error_stream};
  for (std::size_t place = 0; place < lines.size(); ++place) {
    if (!dropped.contains(place)) folded.bytes += lines[place] + (place + 1 < lines.size() ? "\n" : "");
  }
  chunk.bytes.clear();
  pass_on_(folded);
}

}  // namespace sortie::cli
