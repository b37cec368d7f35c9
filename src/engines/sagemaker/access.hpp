#pragma once

#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "aws/s3.hpp"
#include "engines/stored.hpp"

namespace sortie::sagemaker {

/// Which region is called, and as whom.
struct Place {
  std::string region;
  std::optional<std::string> profile;

  void fields(this auto& self, const auto& field) {
    field("region", self.region);
    field("profile", self.profile);
  }
};

/// The AWS clients of one profile in one region.
class Access {
 public:
  Access(const aws::SessionOptions& options, Progress& progress) : session(options, progress) {}

  /// For a check that every job of a sweep makes: AWS is asked once, and its answer or refusal is kept.
  Value ask(aws::Service service, std::string_view operation, const Value& input, const std::string& region = "");
  /// The same for any work, which `question` names.
  Value once(const std::string& question, const std::function<Value()>& find_out);

  aws::Session session;
  aws::S3 s3{session};

 private:
  std::mutex mutex_;
  std::map<std::string, std::expected<Value, aws::CallError>> answers_;
};

/// Keeps one Access for each region and profile, so that credentials and connections are shared. Any thread may call
/// it.
class Accesses {
 public:
  explicit Accesses(Progress& progress) : progress_(progress) {}

  /// `keys` has `region` and perhaps `profile`, as a job does.
  Access& at(const Value& keys) { return at(from_stored<Place>(keys)); }

  Access& at(const Place& place) {
    const std::pair key(place.region, place.profile.value_or(""));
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
