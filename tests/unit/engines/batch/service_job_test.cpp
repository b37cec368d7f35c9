#include <gmock/gmock.h>

#include "core/config/json.hpp"
#include "engines/batch/internal.hpp"

namespace sortie::batch {
namespace {

Value json(std::string_view text) { return config::parse_json(text).value(); }

TEST(ServiceJob, NamesItsQueueWhileItWaits) {
  const Status status = status_of(json(R"({"status": "RUNNABLE", "jobQueue": "arn:aws:batch:job-queue/gpus"})"), {});

  EXPECT_EQ(status.state, State::queued);
  EXPECT_EQ(status.reason, "waiting in the queue gpus");
}

TEST(ServiceJob, RunsOnAfterAFailedAttemptUntilBatchSaysOtherwise) {
  const Status attempt{.state = State::failed, .exit_code = 3};

  EXPECT_EQ(status_of(json(R"({"status": "RUNNING"})"), attempt).state, State::running);
  EXPECT_EQ(status_of(json(R"({"status": "FAILED"})"), attempt).exit_code, 3);
}

TEST(ServiceJob, ThatWasTerminatedIsStoppedOnceItsScriptHasEnded) {
  const Value terminated = json(R"({"status": "FAILED", "isTerminated": true})");

  EXPECT_EQ(status_of(terminated, Status{.state = State::running}).state, State::running);
  EXPECT_EQ(status_of(terminated, Status{.state = State::succeeded}).state, State::stopped);
}

TEST(ServiceJob, ThatMetAQuotaMayFallBack) {
  const Status status = status_of(json(R"({"status": "FAILED", "statusReason": "ResourceLimitExceeded: no"})"), {});

  EXPECT_EQ(status.details["lacking"].text(), "quota");
}

TEST(ServiceJob, CountsEachAttemptOnceAndNoTimeWithoutNodes) {
  const Value description = json(R"({"status": "FAILED", "latestAttempt": {"serviceResourceId": {"value": "job/b"}},
    "attempts": [
      {"serviceResourceId": {"value": "job/a"}, "startedAt": 0, "stoppedAt": 9000, "statusReason": "CapacityError"},
      {"serviceResourceId": {"value": "job/b"}, "startedAt": 9000, "stoppedAt": 14000}]})");

  EXPECT_THAT(attempts_of(description), testing::ElementsAre("a", "b"));
  EXPECT_EQ(status_of(description, {}).details["earlier_attempts_seconds"].integer(), 5);
}

}  // namespace
}  // namespace sortie::batch
