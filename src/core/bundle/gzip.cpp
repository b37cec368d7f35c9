#include "core/bundle/gzip.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/error.hpp"

namespace sortie::bundle {
namespace {

constexpr std::size_t piece_bytes = std::size_t{1} << 20;
constexpr std::size_t history_bytes = 1024;
// Each holds about 2.5 MiB, and more than these outrun the one thread that reads.
constexpr std::size_t most_threads = 16;

// RFC 1952: deflate, with no name and no time, made on Unix.
constexpr std::string_view header{"\x1F\x8B\x08\0\0\0\0\0\0\x03", 10};

std::uint8_t* bytes_of(std::string& text) { return reinterpret_cast<std::uint8_t*>(text.data()); }

// A full flush ends a piece on a byte boundary, so that pieces can be joined. `history` is what comes just before it.
std::string deflate(std::string history, std::string piece, bool is_last) {
  constexpr std::size_t room_for_block_headers = 1024;
  std::string out(piece.size() + piece.size() / 8 + room_for_block_headers, '\0');
  std::vector<std::uint8_t> workspace(ISAL_DEF_LVL3_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  // Level 2 is twice as fast, but without a history its output varies with the stream's address (ISA-L 2.32).
  stream->level = history.empty() ? 3 : 2;
  stream->level_buf = workspace.data();
  stream->level_buf_size = workspace.size();
  stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = is_last ? 1 : 0;
  stream->next_in = bytes_of(piece);
  stream->avail_in = piece.size();
  stream->next_out = bytes_of(out);
  stream->avail_out = out.size();
  int status = history.empty() ? COMP_OK : isal_deflate_set_dict(stream.get(), bytes_of(history), history.size());
  if (status == COMP_OK) status = isal_deflate(stream.get());
  if (status != COMP_OK || stream->avail_in > 0 || stream->avail_out == 0) {
    throw outside_error("system.failed", "ISA-L could not compress: error " + std::to_string(status));
  }
  out.resize(stream->total_out);
  return out;
}

}  // namespace

GzipWriter::GzipWriter(std::function<void(std::string_view)> sink, std::size_t threads)
    : sink_(std::move(sink)), threads_(std::min(threads, most_threads)) {
  sink_(header);
}

void GzipWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (piece_.size() == piece_bytes) submit(false);
    const auto part = bytes.substr(0, piece_bytes - piece_.size());
    piece_.reserve(piece_bytes);
    piece_ += part;
    bytes.remove_prefix(part.size());
  }
}

void GzipWriter::finish() {
  submit(true);
  deliver_until(0);
  std::string trailer;
  for (const auto number : {checksum_, size_}) {
    for (int shift = 0; shift < 32; shift += 8) trailer += static_cast<char>(number >> shift);
  }
  sink_(trailer);
}

void GzipWriter::submit(bool is_last) {
  checksum_ = crc32_gzip_refl(checksum_, bytes_of(piece_), piece_.size());
  size_ += piece_.size();
  auto history = std::exchange(history_, piece_.substr(piece_.size() - std::min(piece_.size(), history_bytes)));
  pending_.push_back(std::async(is_last ? std::launch::deferred : std::launch::async, deflate, std::move(history),
                                std::exchange(piece_, {}), is_last));
  deliver_until(threads_);
}

void GzipWriter::deliver_until(std::size_t pending) {
  for (; pending_.size() > pending; pending_.pop_front()) sink_(pending_.front().get());
}

}  // namespace sortie::bundle
