#include "engines/sagemaker/sagemaker.hpp"

#include <fmt/format.h>

#include "engines/sagemaker/estimator.hpp"
#include "engines/sagemaker/training_engine.hpp"
#include "engines/sagemaker/training_job.hpp"

namespace sortie::sagemaker {
namespace {

class SageMaker final : public TrainingEngine {
 public:
  using TrainingEngine::TrainingEngine;

  std::optional<Handle> find(const Run& run) override {
    const Value plan = run.plan();
    const auto found = describe_training_job(access(plan["engine"]).session, run.name);
    if (!found || !has_content_of(*found, plan["request"])) return std::nullopt;
    const std::string& arn = (*found)["TrainingJobArn"].text();
    if (!may_belong_to(run, arn, time_from_seconds((*found)["CreationTime"].number()))) return std::nullopt;
    return handle_of(plan["engine"], arn, run.name);
  }

  std::optional<ForeignJob> adopt(const Job& job, const std::string& reference) override {
    const std::string name = reference.substr(reference.rfind('/') + 1);
    const Value place = place_of(job);
    const auto found = is_made_of_alnum(name, "-") ? describe_training_job(access(place).session, name) : std::nullopt;
    if (!found) return std::nullopt;
    return ForeignJob{handle_of(place, (*found)["TrainingJobArn"].text(), name), place, node_count_of(*found)};
  }

  void stop(const SubmittedRun& job, StopMode /*mode*/) override {
    aws::Session& session = access(job.handle).session;
    try {
      session.call(aws::Service::sagemaker, "StopTrainingJob", Value::map({{"TrainingJobName", job.handle["name"]}}));
    } catch (const aws::CallError& error) {
      // SageMaker refuses to stop a job that has ended, or is about to.
      const auto found =
          error.is("ValidationException") ? describe_training_job(session, job.handle["name"].text()) : std::nullopt;
      if (!found || (*found)["TrainingJobStatus"].text() == "InProgress") throw;
    }
  }

 private:
  std::expected<Handle, Error> send(aws::Session& session, const Run& run, const Value& plan) override {
    try {
      const Value answer =
          session.call(aws::Service::sagemaker, "CreateTrainingJob", plan["request"], {.at_most_once = true});
      return handle_of(plan["engine"], answer["TrainingJobArn"].text(), run.name);
    } catch (const aws::CallError& error) {
      const std::string& words = error.failure().message;
      if (error.is("ResourceInUse")) return std::unexpected(refusal_of_name(session, run));
      if (error.is("ResourceLimitExceeded")) {
        return std::unexpected(outside_error(
            "aws.quota", words,
            "ask for more in the Service Quotas console, wait for other jobs to end, or use another type or region"));
      }
      if (!is_about_debugger(error)) throw;
      return std::unexpected(outside_error("sagemaker.debugger-refused", error.what(),
                                           "set `debugger_hook_config: false` and `disable_profiler: true`"));
    }
  }

  /// Throws while it cannot be seen whose job has the name: it may be that of an earlier sending.
  static Error refusal_of_name(aws::Session& session, const Run& run) {
    bool settled = false;
    try {
      settled = describe_training_job(session, run.name).has_value();
    } catch (const aws::CallError& error) {
      settled = error.denied();
    }
    if (!settled)
      throw outside_error("aws.unavailable",
                          fmt::format("SageMaker has a job named {}, but does not describe it yet", run.name));
    return input_error(name_taken(fmt::format("a training job named {} exists in {}", run.name, session.region())));
  }

  static bool is_about_debugger(const aws::CallError& error) {
    const std::string words = lower(error.failure().message);
    return error.failure().status == 400 && (words.contains("debugger") || words.contains("profiler"));
  }

  Status status_of_run(aws::Session& session, const SubmittedRun& job) override {
    const auto found = describe_training_job(session, job.handle["name"].text());
    if (found) return status_of(*found);
    return {.reason = fmt::format("SageMaker does not know {}: it was deleted, or these keys are another account's",
                                  job.handle["arn"].text())};
  }

  Strings training_jobs(aws::Session& /*session*/, const SubmittedRun& job) override {
    return {job.handle["name"].text()};
  }
};

}  // namespace

EngineInfo engine_info() {
  return {"sagemaker", keys,
          [](Progress& progress) -> std::unique_ptr<Engine> { return std::make_unique<SageMaker>(progress); }};
}

}  // namespace sortie::sagemaker
