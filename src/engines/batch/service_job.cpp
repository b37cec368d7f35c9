#include <fmt/format.h>

#include <algorithm>

#include "engines/batch/internal.hpp"
#include "engines/sagemaker/training_job.hpp"

namespace sortie::batch {
namespace {

std::optional<Time> time_at(const Value& milliseconds) {
  return milliseconds.is_number() ? std::optional(Time(Milliseconds(milliseconds.integer()))) : std::nullopt;
}

std::string queue_name(const Value& description) {
  const std::string& arn = description["jobQueue"].text();
  return arn.substr(arn.rfind('/') + 1);
}

/// `reason` is Batch's, for a wait or for an end.
void note_lack(const std::string& reason, Status& status) {
  if (reason.contains("CAPACITY:")) status.details.set("lacking", "capacity");
  if (reason.contains("ResourceLimitExceeded") || reason.contains("account-level service limit"))
    status.details.set("lacking", "quota");
}

Status while_waiting(const Value& description) {
  Status status{.state = State::queued, .reason = "waiting in the queue " + queue_name(description)};
  const std::string& reason = description["statusReason"].text();
  if (!reason.empty()) status.reason += ": " + reason;
  note_lack(reason, status);
  return status;
}

std::string training_job_of(const Value& attempt) {
  const std::string& arn = attempt["serviceResourceId"]["value"].text();
  return arn.substr(arn.rfind('/') + 1);
}

/// Each training job once, oldest first. One that was preempted may be listed only as such.
Value::List all_attempts(const Value& description) {
  Value::List listed = description["attempts"].items();
  listed.append_range(description["preemptionSummary"]["recentPreemptedAttempts"].items());
  std::ranges::stable_sort(listed, {}, [](const Value& attempt) {
    return time_at(attempt["startedAt"]).value_or(time_at(attempt["stoppedAt"]).value_or(Time::max()));
  });
  listed.push_back(description["latestAttempt"]);
  Value::List attempts;
  for (Value& attempt : listed) {
    const std::string name = training_job_of(attempt);
    if (name.empty()) continue;
    const auto same = std::ranges::find(attempts, name, training_job_of);
    if (same == attempts.end()) {
      attempts.push_back(std::move(attempt));
    } else if (attempt.contains("stoppedAt") && !same->contains("stoppedAt")) {
      *same = std::move(attempt);
    }
  }
  return attempts;
}

/// The total running time of the attempts that have ended, except the training job `counted`.
std::int64_t seconds_of_attempts(const Value& description, const std::string& counted) {
  Milliseconds total{};
  for (const Value& attempt : all_attempts(description)) {
    const auto started = time_at(attempt["startedAt"]);
    const auto stopped = time_at(attempt["stoppedAt"]);
    const bool had_nodes = started && stopped && !attempt["statusReason"].text().contains("CapacityError");
    if (had_nodes && training_job_of(attempt) != counted) total += std::chrono::ceil<Milliseconds>(*stopped - *started);
  }
  return std::chrono::ceil<Seconds>(total).count();
}

/// Batch decides whether a job is over: an attempt that has ended may be followed by another.
Status while_running(const std::string& word, const std::optional<Status>& training) {
  if (training && !has_ended(training->state) && training->state != State::unknown) return *training;
  if (word == "SCHEDULED")
    return {.state = State::queued, .reason = "waiting for capacity", .details = Value::map({{"lacking", "capacity"}})};
  return {.state = word == "STARTING" ? State::starting : State::running};
}

Status after_failure(const Value& description, const std::optional<Status>& training) {
  // A terminated job's script may still be saving.
  if (training && training->state == State::running) return *training;
  const bool attempt_says_why = training && (training->state == State::failed || training->state == State::stopped);
  Status status = attempt_says_why ? *training : Status{.state = State::failed};
  const std::string& reason = description["statusReason"].text();
  if (!reason.empty() && (!attempt_says_why || !reason.starts_with("Received status from SageMaker")))
    status.reason = reason;
  if (description["isTerminated"].boolean()) status.state = State::stopped;
  // Nobody asked for this end: the queue limits how long a job may wait.
  if (reason.contains("JobStateTimeLimit")) status.state = State::failed;
  if (!training && sagemaker::is_about_debugger(reason)) status.reason.append("\n").append(sagemaker::without_debugger);
  note_lack(reason, status);
  return status;
}

}  // namespace

std::optional<Value> describe_service_job(aws::Session& session, const std::string& id) {
  try {
    return session.call(aws::Service::batch, "DescribeServiceJob", Value::map({{"jobId", id}}));
  } catch (const aws::CallError& error) {
    // Batch uses one error name for every mistake of the caller's.
    if (error.is("ClientException")) return std::nullopt;
    throw;
  }
}

Value::List jobs_named(aws::Session& session, const std::string& queue, const std::string& name) {
  Value input = Value::map(
      {{"jobQueue", queue}, {"filters", Value::list({Value::map({{"name", "JOB_NAME"}, {"values", Strings{name}}})})}});
  Value::List jobs;
  while (true) {
    const Value answer = session.call(aws::Service::batch, "ListServiceJobs", input);
    // The filter ignores case.
    std::ranges::copy_if(answer["jobSummaryList"].items(), std::back_inserter(jobs),
                         [&](const Value& job) { return job["jobName"].text() == name; });
    if (answer["nextToken"].text().empty()) return jobs;
    input.set("nextToken", answer["nextToken"]);
  }
}

bool is_over(const Value& service_job) {
  return service_job["status"].text() == "SUCCEEDED" || service_job["status"].text() == "FAILED";
}

Strings attempts_of(const Value& description) {
  Strings names;
  for (const Value& attempt : all_attempts(description)) names.push_back(training_job_of(attempt));
  return names;
}

Status status_of(const Value& description, const std::optional<Status>& training) {
  const std::string& word = description["status"].text();
  Status status{.reason = "Batch gives its status as " + word};
  if (word == "SUBMITTED" || word == "PENDING" || word == "RUNNABLE") status = while_waiting(description);
  if (word == "SCHEDULED" || word == "STARTING" || word == "RUNNING") status = while_running(word, training);
  if (word == "FAILED") status = after_failure(description, training);
  if (word == "SUCCEEDED")
    status =
        training && training->state == State::succeeded ? *training : Status{.state = State::succeeded, .exit_code = 0};

  if (has_ended(status.state) && !status.ended) status.ended = time_at(description["stoppedAt"]);
  const Strings attempts = attempts_of(description);
  status.details.set("job_arn", description["jobArn"]);
  status.details.set("queue", queue_name(description));
  status.details.set("queue_status", word);
  status.details.set("attempts", attempts.size());
  if (attempts.empty()) return status;
  status.details.set("training_job", attempts.back());
  if (const auto seconds = seconds_of_attempts(description, status.started ? attempts.back() : ""); seconds > 0)
    status.details.set("earlier_attempts_seconds", seconds);
  return status;
}

}  // namespace sortie::batch
