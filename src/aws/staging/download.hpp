#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "aws/s3.hpp"

namespace sortie::staging {

/// An object for a reader that pulls. A thread fetches up to a few megabytes ahead of it.
class Download {
 public:
  Download(aws::S3& s3, aws::S3Uri uri);
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download();

  /// Waits for the first byte, so that a missing object is known before anything is done about it.
  void await_start();
  /// Returns how many bytes came: 0 only at the end. A failed download is thrown from here.
  std::size_t read(std::span<char> into);

 private:
  void offer(std::string_view bytes);
  void refill();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string ahead_;
  bool ended_ = false;
  bool abandoned_ = false;
  std::exception_ptr failure_;
  std::string taken_;
  std::string_view unread_;
  std::jthread thread_;
};

}  // namespace sortie::staging
