#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "aws/s3.hpp"

namespace sortie::sagemaker {

/// One user's way to AWS in one region.
struct Access {
  Access(aws::SessionOptions options, Progress& progress) : session(std::move(options), progress) {}

  aws::Session session;
  aws::S3 s3{session};
};

/// Keeps one Access for each region and profile, so that keys and connections are shared. Any thread may call it.
class Accesses {
 public:
  explicit Accesses(Progress& progress) : progress_(progress) {}

  /// `place` has `region` and perhaps `profile`: a job, a plan's `engine` and a handle all do.
  Access& at(const Value& place) {
    const std::pair key(place["region"].text(), place["profile"].text());
    const std::scoped_lock lock(mutex_);
    auto& access = made_[key];
    if (!access)
      access = std::make_unique<Access>(aws::SessionOptions{.region = key.first, .profile = key.second}, progress_);
    return *access;
  }

 private:
  Progress& progress_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Access>> made_;
};

}  // namespace sortie::sagemaker
