#include "aws/staging/download.hpp"

#include <utility>

namespace sortie::staging {

Download::Download(aws::S3& s3, aws::S3Uri uri)
    : thread_([this, &s3, uri = std::move(uri)] {
        std::exception_ptr failure;
        try {
          s3.get(uri, [this](std::string_view bytes) { offer(bytes); });
        } catch (...) {
          failure = std::current_exception();
        }
        const std::scoped_lock lock(mutex_);
        failure_ = failure;
        ended_ = true;
        changed_.notify_all();
      }) {}

Download::~Download() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  changed_.notify_all();
}

void Download::offer(std::string_view bytes) {
  constexpr std::size_t most_ahead = 4 << 20;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return abandoned_ || ahead_.size() < most_ahead; });
  if (abandoned_) throw outside_error("staging.abandoned", "nobody reads the download any more");
  ahead_ += bytes;
  changed_.notify_all();
}

void Download::refill() {
  if (!unread_.empty()) return;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return ended_ || !ahead_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  taken_ = std::exchange(ahead_, {});
  unread_ = taken_;
  changed_.notify_all();
}

void Download::await_start() { refill(); }

std::size_t Download::read(std::span<char> into) {
  refill();
  const auto count = unread_.copy(into.data(), into.size());
  unread_.remove_prefix(count);
  return count;
}

}  // namespace sortie::staging
