#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <string>
#include <string_view>

namespace sortie::bundle {

/// Writes one gzip member. Pieces of a fixed size are compressed separately, so the bytes do not depend on the number
/// of threads. `sink` is called on the caller's thread.
class GzipWriter {
 public:
  GzipWriter(std::function<void(std::string_view)> sink, std::size_t threads);

  void write(std::string_view bytes);
  void finish();

 private:
  void submit(bool is_last);
  void deliver_until(std::size_t pending);

  std::function<void(std::string_view)> sink_;
  std::size_t threads_;
  std::string piece_;
  std::string history_;  ///< the end of the piece before
  std::deque<std::future<std::string>> pending_;
  std::uint32_t checksum_ = 0;
  std::uint32_t size_ = 0;  ///< the trailer holds it modulo 2^32
};

}  // namespace sortie::bundle
