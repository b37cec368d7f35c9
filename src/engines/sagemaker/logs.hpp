#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>

#include "aws/session.hpp"
#include "engines/engine.hpp"

namespace sortie::sagemaker {

/// Calls on the training jobs' group of CloudWatch Logs, within its rate limits.
class LogCalls {
 public:
  /// Null when the group or the stream does not exist.
  Value call(aws::Session& session, std::string_view operation, Value input);

  std::atomic<bool> may_search = true;  ///< until FilterLogEvents is denied

 private:
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_turn_;
};

/// Reads training jobs' streams. Any thread may call it.
///
/// A pass lists the streams, and then reads them in turns until each has ended or has reached the time at which the
/// pass began. It may take many pages. A few streams are read one by one; many are searched together, where that is
/// allowed.
class LogReader {
 public:
  struct Source {
    std::function<Strings()> training_jobs;  ///< the attempts of one job, oldest first
    bool has_ended = false;
  };

  LogPage read(aws::Session& session, const Source& source, const LogQuery& query);

 private:
  LogCalls calls_;
};

}  // namespace sortie::sagemaker
