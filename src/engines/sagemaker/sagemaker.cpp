#include <fmt/format.h>

#include "core/container/reference.hpp"
#include "engines/framework.hpp"
#include "engines/sagemaker/estimator.hpp"
#include "engines/sagemaker/rules.hpp"
#include "engines/sagemaker/training_engine.hpp"
#include "engines/sagemaker/training_job.hpp"
#include "engines/sagemaker/training_job_spec.hpp"

namespace sortie::sagemaker {
namespace {

void adapt(Value& document, Findings& /*findings*/) {
  if (hand_to_local_containers(document)) return;
  if (!document["queue"].is_null() && lower(document["backend"].text()) != "batch") document.set("backend", "batch");
}

void add_defaults(Value& document, std::string_view stored_for, Findings& findings) {
  if (stored_for != "sagemaker" && stored_for != "batch") apply_defaults_files(document, findings);
}

std::string generate_name(const Job& job, const Facts& facts) {
  if (job.base_job_name) return default_name(job, facts);
  // The SDK names a job after its image's repository.
  Findings reported_by_plan;
  std::string uri = job.image_uri.value_or("");
  if (uri.empty()) {
    const auto found =
        engines::find_framework_image(job.document, training_instance_type(job, estimator_of(job)),
                                      engines::require_region(job.document, reported_by_plan), reported_by_plan);
    if (found) uri = found->uri;
  }
  const std::string repository = container::Reference::of(uri).path;
  Job named;
  named.base_job_name = repository.substr(repository.rfind('/') + 1);
  return default_name(named, facts);
}

class SageMaker final : public TrainingEngine {
 public:
  using TrainingEngine::TrainingEngine;

  void stop(const RunRef& run, StopMode /*mode*/) override {
    const auto handle = from_stored<JobHandle>(run.handle);
    aws::Session& session = access(handle.saved.place).session;
    try {
      session.call(aws::Service::sagemaker, "StopTrainingJob", Value::map({{"TrainingJobName", handle.name}}));
    } catch (const aws::CallError& error) {
      // SageMaker refuses to stop a job that has ended, or is about to.
      const auto found = error.is("ValidationException") ? describe_training_job(session, handle.name) : std::nullopt;
      if (!found || (*found)["TrainingJobStatus"].text() == "InProgress") throw;
    }
  }

 private:
  std::optional<FoundJob> look_up(const UnconfirmedRun& sought) override {
    const Value plan = sought.run.plan();
    const auto found = describe_training_job(access(SavedPlan::of(plan).place).session, sought.run.name);
    if (!found || !has_content_of(*found, plan["request"])) return std::nullopt;
    const std::string& arn = (*found)["TrainingJobArn"].text();
    if (!may_belong_to(sought, arn, time_from_seconds((*found)["CreationTime"].number()))) return std::nullopt;
    return FoundJob{to_stored(JobHandle{SavedPlan::of(plan), arn, sought.run.name})};
  }

  std::optional<FoundJob> look_up(const ForeignName& sought) override {
    const std::string name = sought.name.substr(sought.name.rfind('/') + 1);
    const Place place = place_of(sought.target);
    const auto found = is_made_of_alnum(name, "-") ? describe_training_job(access(place).session, name) : std::nullopt;
    if (!found) return std::nullopt;
    return FoundJob{to_stored(JobHandle{{place}, (*found)["TrainingJobArn"].text(), name}), to_stored(place),
                    node_count_of(*found)};
  }

  std::expected<Handle, Error> send(aws::Session& session, const RunRef& run, const Value& plan) override {
    try {
      const Value answer =
          session.call(aws::Service::sagemaker, "CreateTrainingJob", plan["request"], {.at_most_once = true});
      return to_stored(JobHandle{SavedPlan::of(plan), answer["TrainingJobArn"].text(), run.name});
    } catch (const aws::CallError& error) {
      if (error.is("ResourceInUse")) return std::unexpected(refusal_of_name(session, run));
      if (error.is("ResourceLimitExceeded"))
        return std::unexpected(refusal_by_quota(error.failure().message, session.region()));
      if (error.failure().status != 400 || !is_about_debugger(error.failure().message)) throw;
      const Finding refusal{.code = "sagemaker.debugger-refused",
                            .message = error.what(),
                            .hint = std::string(without_debugger),
                            .service_code = error.failure().name};
      return std::unexpected(Error(ErrorKind::outside, {refusal}));
    }
  }

  /// Throws while it is unclear whose job has the name: an earlier attempt to send this run may have made it.
  static Error refusal_of_name(aws::Session& session, const RunRef& run) {
    bool settled = false;
    try {
      settled = describe_training_job(session, run.name).has_value();
    } catch (const aws::CallError& error) {
      settled = error.denied();
    }
    if (!settled)
      throw outside_error(Cause::transient, "aws.unavailable",
                          fmt::format("SageMaker has a job named {}, but does not describe it yet", run.name));
    return input_error(name_taken(fmt::format("a training job named {} exists in {}", run.name, session.region())));
  }

  Status status_of_run(aws::Session& session, const JobHandle& handle) override {
    const auto found = describe_training_job(session, handle.name);
    if (found) return status_of(*found);
    return {.reason = fmt::format("SageMaker does not know {}: it was deleted, or these keys are another account's",
                                  handle.arn)};
  }

  Strings training_jobs(aws::Session& /*session*/, const RunRef& run) override {
    return {from_stored<JobHandle>(run.handle).name};
  }
};

}  // namespace

EngineInfo engine_info() {
  return {.name = "sagemaker",
          .keys = keys,
          .make = make_engine<SageMaker>,
          .abilities = {.aws_secrets = true, .instance_groups = true, .training_jobs = true},
          .poll_interval = Seconds(4),
          .log_delay = Seconds(3),
          .adapt = adapt,
          .add_defaults = add_defaults,
          .generate_name = generate_name,
          .billing = billing_of};
}

}  // namespace sortie::sagemaker
