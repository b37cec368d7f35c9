#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "core/config/json.hpp"
#include "engines/batch/internal.hpp"
#include "engines/sagemaker/rules.hpp"
#include "engines/sagemaker/training_engine.hpp"
#include "engines/sagemaker/training_job.hpp"

namespace sortie::batch {
namespace {

using aws::Service;
using sagemaker::JobHandle;
using sagemaker::SavedPlan;

Value payload_of(const Value& service_job) {
  return config::parse_json(service_job["serviceRequestPayload"].text()).value_or(Value());
}

void check_queue(sagemaker::Access& access, const Queue& queue, Findings& findings) {
  const auto report = [&](std::string key, std::string message, std::string hint) {
    findings.push_back({Severity::error, "online.queue", std::move(key), std::move(message), std::move(hint)});
  };
  const Value found =
      access.ask(Service::batch, "DescribeJobQueues", Value::map({{"jobQueues", Strings{queue.name}}}))["jobQueues"]
          .item(0);
  if (found.is_null())
    return report("queue.name", fmt::format("{} has no job queue {}", access.session.region(), queue.name),
                  "check the name and the region");
  if (found["jobQueueType"].text() != "SAGEMAKER_TRAINING")
    report("queue.name", "this queue is not for SageMaker training", "use one of the type SAGEMAKER_TRAINING");
  if (found["state"].text() != "ENABLED") report("queue.name", "the queue is disabled", "enable it, or use another");
  const bool has_share = queue.share || queue.quota_share;
  if (found.contains("schedulingPolicyArn") && !has_share)
    report("queue.share", "the queue has a scheduling policy, so a job needs a share",
           "set queue.share, or queue.quota_share");
  if (!found.contains("schedulingPolicyArn") && has_share)
    report(queue.share ? "queue.share" : "queue.quota_share", "the queue has no shares", "leave this key out");
}

/// A queue that does not exist has no jobs.
Value::List jobs_in_queue(aws::Session& session, const std::string& queue, const std::string& name) {
  try {
    return jobs_named(session, queue, name);
  } catch (const aws::CallError& error) {
    if (!error.is("ClientException")) throw;
    return {};
  }
}

// Each attempt is a training job with a limit of its own.
Billing billing_of(const Job& job) {
  Billing billing = sagemaker::billing_of(job);
  billing.attempts = std::max(1, static_cast<int>(queue_of(job).retry["attempts"].integer()));
  return billing;
}

class Batch final : public sagemaker::TrainingEngine {
 public:
  using TrainingEngine::TrainingEngine;

  void gather(const Job& job, Reach reach, Facts& facts, Findings& findings) override {
    TrainingEngine::gather(job, reach, facts, findings);
    if (reach == Reach::offline || !job.job_name) return;
    // A name may be used again, so `find` must know the jobs that had it before this run.
    try {
      auto found = from_stored<sagemaker::AwsFacts>(facts.engine);
      for (const Value& earlier : jobs_in_queue(access(found.place).session, queue_of(job).name, facts.job_name))
        found.earlier_jobs.push_back(earlier["jobId"].text());
      facts.engine = to_stored(found);
    } catch (const aws::CallError& error) {
      if (!error.denied()) throw;
    }
  }

  [[nodiscard]] Plan plan(const Job& job, const Facts& facts, Findings& findings) const override {
    Plan plan = TrainingEngine::plan(job, facts, findings);
    plan.sent.set("request", service_job_request(job, plan.sent["request"], findings));
    plan.summary.emplace_back("queue", queue_of(job).name);
    return plan;
  }

  void verify(const Job& job, const Facts& facts, const Plan& plan, Findings& findings) override {
    TrainingEngine::verify(job, facts, plan, findings);
    sagemaker::try_to_check("the queue", "queue.name", findings, [&] {
      check_queue(access(from_stored<SavedPlan>(plan.engine).place), queue_of(job), findings);
    });
  }

  void stop(const RunRef& run, StopMode /*mode*/) override {
    const auto handle = from_stored<JobHandle>(run.handle);
    aws::Session& session = access(handle.saved.place).session;
    try {
      session.call(Service::batch, "TerminateServiceJob",
                   Value::map({{"jobId", handle.id}, {"reason", "it was asked to stop, by `sortie stop`"}}));
    } catch (const aws::CallError& error) {
      const auto found = error.is("ClientException") ? describe_service_job(session, handle.id) : std::nullopt;
      if (!found || !is_over(*found)) throw;
    }
  }

 private:
  std::optional<FoundJob> look_up(const UnconfirmedRun& sought) override {
    const Value plan = sought.run.plan();
    const auto saved = SavedPlan::of(plan);
    aws::Session& session = access(saved.place).session;
    for (const Value& summary : jobs_in_queue(session, plan["request"]["jobQueue"].text(), sought.run.name)) {
      if (std::ranges::contains(saved.earlier_jobs, summary["jobId"].text())) continue;
      const Value found = session.call(Service::batch, "DescribeServiceJob", Value::map({{"jobId", summary["jobId"]}}));
      const Time created(Milliseconds(found["createdAt"].integer()));
      if (payload_of(found) == payload_of(plan["request"]) &&
          sagemaker::may_belong_to(sought, found["jobArn"].text(), created))
        return FoundJob{handle_for(saved, found)};
    }
    return std::nullopt;
  }

  /// By id or ARN; or by name, the newest in the target's queue.
  std::optional<FoundJob> look_up(const ForeignName& sought) override {
    const auto& [job, reference] = sought;
    const sagemaker::Place place = place_of(job);
    aws::Session& session = access(place).session;
    const std::string queue = queue_of(job).name;
    const auto named = queue.empty() ? Value::List{} : jobs_named(session, queue, reference);
    const auto found = describe_service_job(session, named.empty() ? reference : named.front()["jobId"].text());
    if (found)
      return FoundJob{handle_for({place}, *found), to_stored(place), sagemaker::node_count_of(payload_of(*found))};
    if (!queue.empty()) return std::nullopt;
    throw input_error("run.unknown", "Batch has no job with the id " + reference,
                      "to find one by its name, add queue=NAME");
  }

  static Handle handle_for(const SavedPlan& saved, const Value& job) {
    return to_stored(JobHandle{saved, job["jobArn"].text(), job["jobName"].text(), job["jobId"].text()});
  }

  // Batch accepts a name twice, but the two jobs would share the S3 prefix of their code.
  std::optional<Finding> clash_of_name(aws::Session& session, const Job& job, const std::string& name) override {
    const std::string queue = queue_of(job).name;
    if (std::ranges::all_of(jobs_in_queue(session, queue, name), is_over))
      return TrainingEngine::clash_of_name(session, job, name);
    return name_taken(fmt::format("a job named {} is still in the queue {}", name, queue));
  }

  std::expected<Handle, Error> send(aws::Session& session, const RunRef& run, const Value& plan) override {
    Value request = plan["request"];
    // The client token makes a repeated request start no second job.
    request.set("clientToken", "sortie-" + run.id);
    try {
      return handle_for(SavedPlan::of(plan),
                        session.call(Service::batch, "SubmitServiceJob", request, {.at_most_once = true}));
    } catch (const aws::CallError& error) {
      const std::scoped_lock lock(mutex_);
      if (error.failure().maybe_carried_out) unanswered_.insert(run.id);
      // Batch refuses a repeated request like any mistake, and may not list the first job yet.
      const bool may_be_a_repeat = unanswered_.contains(run.id) || lower(error.failure().message).contains("token");
      if (error.is("ClientException") && may_be_a_repeat)
        throw outside_error(error.cause(), error.code(), error.what());
      throw;
    }
  }

  Status status_of_run(aws::Session& session, const JobHandle& handle) override {
    const auto found = describe_service_job(session, handle.id);
    if (!found)
      return {.reason = fmt::format("Batch does not know {}: it ended long ago, or these keys are another account's",
                                    handle.arn)};
    const Strings attempts = attempts_of(*found);
    const auto training = attempts.empty() ? std::nullopt : sagemaker::describe_training_job(session, attempts.back());
    return status_of(*found, training.transform(sagemaker::status_of));
  }

  Strings training_jobs(aws::Session& session, const RunRef& run) override {
    if (const auto found = describe_service_job(session, from_stored<JobHandle>(run.handle).id))
      return attempts_of(*found);
    // SageMaker keeps a job's record for longer than Batch does.
    const Value last = run.end.value_or(Status{}).details["training_job"];
    return last.is_text() ? Strings{last.text()} : Strings{};
  }

  std::mutex mutex_;
  std::set<std::string> unanswered_;  ///< runs whose request may have arrived
};

}  // namespace

EngineInfo engine_info() {
  EngineInfo info = sagemaker::engine_info();
  info.name = "batch";
  info.keys = keys;
  info.make = make_engine<Batch>;
  info.billing = billing_of;
  return info;
}

}  // namespace sortie::batch
