#include "cli/log_printer.hpp"

#include <fmt/format.h>

#include <utility>

namespace sortie::cli {

void LogPrinter::add(const LogChunk& chunk, Time time) {
  constexpr std::size_t longest_held = 1 << 20;
  if (!labelled_ && !chunk.job) return write_(chunk.bytes);
  const Writer writer{chunk.job, chunk.rank, chunk.is_error_stream};
  Node& node = nodes_[writer];
  node.label = (chunk.job ? fmt::format("[job {}] ", *chunk.job) : "") +
               (labelled_ ? fmt::format("[{} {}] ", chunk.rank, chunk.host) : "");
  if (node.unfinished.empty() || chunk.bytes.contains('\n')) node.since = time;
  node.unfinished += chunk.bytes;
  const std::size_t whole = node.unfinished.rfind('\n') + 1;
  const std::size_t ready = node.unfinished.size() - whole > longest_held ? node.unfinished.size() : whole;
  emit(writer, std::string_view(node.unfinished).substr(0, ready));
  node.unfinished = node.unfinished.substr(ready);
}

void LogPrinter::release_waiting(Time time) {
  constexpr Milliseconds longest_wait(300);
  for (auto& [writer, node] : nodes_) {
    if (node.since <= time - longest_wait) emit(writer, std::exchange(node.unfinished, {}));
  }
}

void LogPrinter::finish() {
  release_waiting(Time::max());
  if (std::exchange(open_line_of_, std::nullopt)) write_("\n");
}

void LogPrinter::emit(const Writer& writer, std::string_view bytes) {
  if (bytes.empty()) return;
  std::string text;
  if (open_line_of_ && open_line_of_ != writer) text += '\n';
  if (open_line_of_ != writer) needs_label_ = true;
  const std::string& label = nodes_[writer].label;
  bool line_open = open_line_of_ == writer;
  for (const char c : bytes) {
    // After a carriage return the label waits for text, so that CRLF stays a plain line end.
    if (needs_label_ && c != '\r' && (c != '\n' || !line_open)) {
      text += label;
      needs_label_ = false;
      line_open = true;
    }
    text += c;
    if (c == '\r' || c == '\n') needs_label_ = true;
    if (c == '\n') line_open = false;
  }
  open_line_of_ = line_open ? std::optional(writer) : std::nullopt;
  write_(text);
}

}  // namespace sortie::cli
