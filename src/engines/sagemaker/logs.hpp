#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "aws/session.hpp"
#include "engines/engine.hpp"

namespace sortie::sagemaker {

/// Reads training jobs' streams from CloudWatch Logs, within its rate limits. Any thread may call it.
///
/// A pass lists the streams, then reads each until its token comes back unchanged. It may take many pages.
class LogReader {
 public:
  /// Whether the next page begins a pass, and so needs the names of the training jobs.
  static bool begins_pass(const Value& cursor) { return cursor["pending"].size() == 0; }

  /// `training_jobs` are the attempts of one job, oldest first.
  LogPage read(aws::Session& session, const Strings& training_jobs, const Value& cursor, std::optional<int> rank);

 private:
  Value call(aws::Session& session, std::string_view operation, Value input);
  Strings list_streams(aws::Session& session, const std::string& training_job);
  void begin_pass(aws::Session& session, const Strings& training_jobs, std::optional<int> rank, Value& cursor);
  Value next_events(aws::Session& session, const std::string& stream, const Value& place);

  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_turn_;
};

}  // namespace sortie::sagemaker
