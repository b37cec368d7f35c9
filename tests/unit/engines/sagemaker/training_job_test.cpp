#include "engines/sagemaker/training_job.hpp"

#include <gmock/gmock.h>

#include "core/config/json.hpp"

namespace sortie::sagemaker {
namespace {

Value json(std::string_view text) { return config::parse_json(text).value(); }

std::optional<int> exit_code_after(const std::string& reason, bool has_our_runner) {
  Value description = Value::map({{"TrainingJobStatus", "Failed"}, {"FailureReason", reason}});
  if (has_our_runner) description.slot("AlgorithmSpecification").set("ContainerEntrypoint", Strings{"python"});
  return status_of(description).exit_code;
}

TEST(TrainingJob, GivesTheScriptsExitCodeAndNeverTheToolkitsOwn) {
  EXPECT_EQ(exit_code_after("AlgorithmError:\nExitCode 7\n, exit code: 1", false), 7);
  EXPECT_EQ(exit_code_after("AlgorithmError: , exit code: 1", false), std::nullopt);
  EXPECT_EQ(exit_code_after("AlgorithmError: , exit code: 1", true), 1);
  EXPECT_EQ(exit_code_after("AlgorithmError: rank 0 exited with code 9\na reason that was cut sh", true), 9);
}

TEST(TrainingJob, IsQueuedWhileItWaitsForCapacityOrIsInterrupted) {
  const Status starting = status_of(json(R"({"TrainingJobStatus": "InProgress", "SecondaryStatus": "Starting",
    "SecondaryStatusTransitions": [
      {"Status": "Starting", "StatusMessage": "Insufficient capacity error", "StartTime": 10, "EndTime": 70}]})"));

  EXPECT_EQ(starting.state, State::queued);
  EXPECT_EQ(starting.details["capacity_wait_seconds"].integer(), 60);
  EXPECT_EQ(status_of(json(R"({"TrainingJobStatus": "InProgress", "SecondaryStatus": "Interrupted"})")).state,
            State::queued);
}

TEST(TrainingJob, MayFallBackAfterMaxWaitButNotAfterMaxRun) {
  const auto lacking = [](const char* stage) {
    return status_of(Value::map({{"TrainingJobStatus", "Stopped"}, {"SecondaryStatus", stage}}))
        .details["lacking"]
        .text();
  };

  EXPECT_EQ(lacking("MaxWaitTimeExceeded"), "capacity");
  EXPECT_EQ(lacking("MaxRuntimeExceeded"), "");
}

TEST(TrainingJob, IsBilledForTheNodesOfAllItsGroups) {
  const Status status = status_of(json(R"({"TrainingJobStatus": "Completed", "BillableTimeInSeconds": 100,
    "ResourceConfig": {"InstanceGroups": [{"InstanceCount": 2}, {"InstanceCount": 1}]}})"));

  EXPECT_EQ(status.details["billable_seconds"].integer(), 300);
}

TEST(TrainingJob, MatchesARequestDespiteTheDefaultsThatSageMakerAdds) {
  const Value request = json(R"({"RoleArn": "role", "HyperParameters": {"lr": "1"}})");

  EXPECT_TRUE(
      has_content_of(json(R"({"RoleArn": "role", "HyperParameters": {"lr": "1"}, "Environment": {}})"), request));
  EXPECT_FALSE(has_content_of(json(R"({"RoleArn": "role", "HyperParameters": {"lr": "2"}})"), request));
}

TEST(TrainingJob, BelongsToNoRunThatIsNewerOrWhoseNamesakeHasIt) {
  const Time created = time_from_seconds(10'000);
  const UnconfirmedRun sought{{.created = created},
                              [] { return std::vector<Handle>(1, Value::map({{"arn", "theirs"}})); }};

  EXPECT_TRUE(may_belong_to(sought, "ours", created - std::chrono::minutes(4)));
  EXPECT_FALSE(may_belong_to(sought, "ours", created - std::chrono::minutes(6)));
  EXPECT_FALSE(may_belong_to(sought, "theirs", created));
}

}  // namespace
}  // namespace sortie::sagemaker
