#pragma once

#include "engines/engine.hpp"
#include "engines/sagemaker/access.hpp"
#include "engines/sagemaker/logs.hpp"

namespace sortie::sagemaker {

/// What the engines `sagemaker` and `batch` share: both plan, stage and watch SageMaker training jobs, and differ in
/// whom they give the request to.
///
/// A plan's `engine` has `region`, `profile` and `secrets` (the SSM parameters); a handle has those, `arn` and `name`.
class TrainingEngine : public Engine {
 public:
  explicit TrainingEngine(Progress& progress) : progress_(progress), accesses_(progress) {}

  void gather(const Job& job, Reach reach, Facts& facts, Findings& findings) override;
  /// `sent` has the CreateTrainingJob body as `request`.
  [[nodiscard]] Plan plan(const Job& job, const Facts& facts, Findings& findings) const override;
  void verify(const Job& job, const Facts& facts, const Plan& plan, Findings& findings) override;
  void stage(const RunRef& run, const Job& job, const Facts& facts, const Plan& plan) final;
  std::expected<Handle, Error> submit(const RunRef& run, const Named<std::string>& secrets) final;
  std::optional<FoundJob> find(const JobQuery& query) final;
  std::vector<Status> status(std::span<const RunRef> runs) final;
  LogPage logs(const RunRef& run, const LogQuery& query) final;
  void fetch(const RunRef& run, const fs::path& into) final;
  void release(const RunRef& run, bool checkpoints_too) final;
  Outputs outputs(const RunRef& run, Reach reach) final;

 protected:
  Access& access(const Value& place) { return accesses_.at(place); }
  /// A plan's `engine` for a job that Sortie did not start.
  Value place_of(const Job& job);
  static Handle handle_of(const Value& engine, const std::string& arn, const std::string& name);
  static Finding name_taken(const std::string& message);

  /// Why a job may not have this name, if it may not.
  virtual std::optional<Finding> clash_of_name(aws::Session& session, const Job& job, const std::string& name);
  /// Sends `plan["request"]` once, with the contract of `submit`. A CallError that surely had no effect is a refusal.
  virtual std::expected<Handle, Error> send(aws::Session& session, const RunRef& run, const Value& plan) = 0;
  virtual std::optional<FoundJob> look_up(const UnconfirmedRun& sought) = 0;
  virtual std::optional<FoundJob> look_up(const ForeignName& sought) = 0;
  virtual Status status_of_run(aws::Session& session, const RunRef& run) = 0;
  /// The training jobs of a run, oldest first.
  virtual Strings training_jobs(aws::Session& session, const RunRef& run) = 0;

 private:
  Status look_at(const RunRef& run);

  Progress& progress_;
  Accesses accesses_;
  LogReader log_reader_;
};

Billing billing_of(const Job& job);

}  // namespace sortie::sagemaker
