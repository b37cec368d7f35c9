#include "engines/sagemaker/training_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "aws/staging/download.hpp"
#include "core/config/path.hpp"
#include "engines/sagemaker/training_engine.hpp"

namespace sortie::sagemaker {
namespace {

std::optional<Time> time_at(const Value& seconds) {
  return seconds.is_number() ? std::optional(time_from_seconds(seconds.number())) : std::nullopt;
}

std::optional<int> exit_code_of(const Value& description) {
  const std::string_view reason = description["FailureReason"].text();
  const std::string_view headline = reason.substr(0, reason.find('\n'));
  if (const auto of_toolkit = number_after(reason, "\nExitCode ")) return of_toolkit;
  const auto last = reason.rfind(", exit code: ");
  const auto of_container =
      last == std::string_view::npos ? std::nullopt : number_after(reason.substr(last), ", exit code: ");
  // The toolkit exits 1 whatever the script's code was.
  if (!description["AlgorithmSpecification"].contains("ContainerEntrypoint"))
    return of_container == 1 ? std::nullopt : of_container;
  // SageMaker cuts off the end of a long reason, so our runner puts the exit code at its start.
  return of_container.or_else([&] { return number_after(headline, " exited with code "); }).or_else([&] {
    return number_after(headline, " (code ");
  });
}

bool waits_for_capacity(const Value& transition) {
  return transition["Status"].text() == "Pending" ||
         (transition["Status"].text() == "Starting" && lower(transition["StatusMessage"].text()).contains("capacity"));
}

const Value& last_transition(const Value& description) {
  const Value& transitions = description["SecondaryStatusTransitions"];
  return transitions.item(transitions.size() - 1);
}

std::int64_t seconds_waiting(const Value& description) {
  double seconds = 0;
  for (const Value& transition : description["SecondaryStatusTransitions"].items()) {
    if (!waits_for_capacity(transition)) continue;
    const double end = transition.contains("EndTime") ? transition["EndTime"].number() : seconds_since_1970(now());
    seconds += std::max(0.0, end - transition["StartTime"].number());
  }
  return std::llround(seconds);
}

void read_progress(const Value& description, Status& status) {
  const std::string& stage = description["SecondaryStatus"].text();
  const Value& latest = last_transition(description);
  status.reason = latest["StatusMessage"].text();
  if (description["TrainingJobStatus"].text() == "Stopping") {
    status.state = State::running;
    status.reason = "stopping";
  } else if (stage == "Pending" || stage == "Interrupted" || waits_for_capacity(latest)) {
    status.state = State::queued;
    status.details.set("lacking", "capacity");
    if (status.reason.empty()) status.reason = "waiting for capacity";
  } else {
    // AWS may add stages, so an unknown one is mapped by whether training has begun.
    const auto is_training = [](const Value& transition) { return transition["Status"].text() == "Training"; };
    const bool preparing = stage == "Starting" || stage == "Restarting" || stage.starts_with("Downloading");
    const bool trains = stage == "Training" || stage == "Uploading" ||
                        std::ranges::any_of(description["SecondaryStatusTransitions"].items(), is_training);
    status.state = trains && !preparing ? State::running : State::starting;
  }
}

void read_stop(const Value& description, Status& status) {
  const std::string& stage = description["SecondaryStatus"].text();
  const auto limit = [&](const char* field) {
    return human(Seconds(description["StoppingCondition"][field].integer()));
  };
  status.state = State::stopped;
  if (stage == "MaxRuntimeExceeded") {
    status.reason = fmt::format("it reached max_run, {} ({})", limit("MaxRuntimeInSeconds"), stage);
  } else if (stage == "MaxWaitTimeExceeded") {
    status.reason =
        fmt::format("it reached max_wait, {}, for want of spot capacity ({})", limit("MaxWaitTimeInSeconds"), stage);
    status.details.set("lacking", "capacity");
  } else {
    status.reason = stage == "Stopped" ? "it was asked to stop" : stage;
  }
}

}  // namespace

std::optional<int> number_after(std::string_view text, std::string_view label) {
  const auto start = text.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + label.size());
  return parse_integer(text.substr(0, text.find_first_not_of("0123456789"))).transform([](std::int64_t code) {
    return static_cast<int>(code);
  });
}

bool is_about_debugger(std::string_view refusal) {
  return lower(refusal).contains("debugger") || lower(refusal).contains("profiler");
}

aws::S3Uri results_folder(const Value& description) {
  return aws::S3Uri::of(description["OutputDataConfig"]["S3OutputPath"].text()) /
         description["TrainingJobName"].text() / "output";
}

std::optional<Value> describe_training_job(aws::Session& session, const std::string& name) {
  try {
    return session.call(aws::Service::sagemaker, "DescribeTrainingJob", Value::map({{"TrainingJobName", name}}));
  } catch (const aws::CallError& error) {
    // The API documents the first error but returns the second, with varying words.
    if (error.is("ResourceNotFound") || error.is("ValidationException")) return std::nullopt;
    throw;
  }
}

Status status_of(const Value& description) {
  const std::string& word = description["TrainingJobStatus"].text();
  Status status{.started = time_at(description["TrainingStartTime"]),
                .details = Value::map({{"stage", description["SecondaryStatus"]}})};
  if (word == "Completed") {
    status.state = State::succeeded;
    status.exit_code = 0;
  } else if (word == "Failed") {
    status.state = State::failed;
    status.reason = description["FailureReason"].text();
    status.exit_code = exit_code_of(description);
    if (status.reason.starts_with("CapacityError")) status.details.set("lacking", "capacity");
  } else if (word == "Stopped") {
    read_stop(description, status);
  } else if (word == "InProgress" || word == "Stopping") {
    read_progress(description, status);
  } else {
    status.reason = "SageMaker gives its status as " + word;
  }
  if (has_ended(status.state))
    status.ended =
        time_at(description["TrainingEndTime"]).or_else([&] { return time_at(description["LastModifiedTime"]); });
  status.details.set("capacity_wait_seconds", seconds_waiting(description));
  // SageMaker gives both times for one node, not for the whole job.
  for (const auto& [field, name] : {std::pair("TrainingTimeInSeconds", "training_seconds"),
                                    std::pair("BillableTimeInSeconds", "billable_seconds")}) {
    if (description.contains(field))
      status.details.set_if_given(name, seconds_of_all_nodes(description[field].integer(), node_count_of(description)));
  }
  status.details.set_if_given("model_data", description["ModelArtifacts"]["S3ModelArtifacts"]);
  return status;
}

int node_count_of(const Value& description) {
  const Value& resources = description["ResourceConfig"];
  std::int64_t count = 0;
  for (const Value& group : resources["InstanceGroups"].items()) count += group["InstanceCount"].integer();
  return static_cast<int>(count > 0 ? count : std::max<std::int64_t>(resources["InstanceCount"].integer(), 1));
}

bool has_content_of(const Value& description, const Value& request) {
  // Only fields that SageMaker gives back as they were sent. It fills in defaults for others.
  constexpr std::array fields{"RoleArn",
                              "AlgorithmSpecification.TrainingImage",
                              "AlgorithmSpecification.ContainerEntrypoint",
                              "AlgorithmSpecification.ContainerArguments",
                              "HyperParameters",
                              "Environment",
                              "OutputDataConfig.S3OutputPath",
                              "CheckpointConfig.S3Uri",
                              "StoppingCondition.MaxRuntimeInSeconds"};
  const auto absent = [](const Value& value) { return value.is_null() || (value.is_container() && value.size() == 0); };
  const auto same = [&](const char* field) {
    const Value& theirs = config::lookup(description, field);
    const Value& ours = config::lookup(request, field);
    return theirs == ours || (absent(theirs) && absent(ours));
  };
  const auto sources = [](const Value& job) {
    Value by_name = Value::map();
    for (const Value& channel : job["InputDataConfig"].items())
      by_name.set(channel["ChannelName"].text(), channel["DataSource"]["S3DataSource"]["S3Uri"]);
    return by_name;
  };
  const bool same_type = request["ResourceConfig"].contains("InstanceGroups") || same("ResourceConfig.InstanceType");
  return std::ranges::all_of(fields, same) && same_type && node_count_of(description) == node_count_of(request) &&
         sources(description) == sources(request);
}

bool may_belong_to(const UnconfirmedRun& sought, const std::string& arn, Time created) {
  // AWS refuses a signature from a clock that is further off than this.
  constexpr std::chrono::minutes clock_skew{5};
  if (created < sought.run.created - clock_skew) return false;
  return std::ranges::none_of(sought.namesakes(),
                              [&](const Handle& other) { return from_stored<JobHandle>(other).arn == arn; });
}

void fetch_results(aws::S3& s3, const Value& description, const std::filesystem::path& into) {
  const bool packed = description["OutputDataConfig"]["CompressionType"].text() != "NONE";
  for (const std::string part : {"model", "output"}) {
    const aws::S3Uri uri = results_folder(description) / (packed ? part + ".tar.gz" : part);
    if (packed) {
      staging::fetch_archive(s3, uri, into / part);
    } else {
      staging::fetch_prefix(s3, uri, into / part);
    }
  }
}

}  // namespace sortie::sagemaker
