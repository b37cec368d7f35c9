#pragma once

#include "engines/engine.hpp"
#include "engines/sagemaker/access.hpp"
#include "engines/sagemaker/logs.hpp"

namespace sortie::sagemaker {

/// What the back ends `sagemaker` and `batch` share: both plan, stage and watch SageMaker training jobs, and differ in
/// whom they give the request to.
///
/// A plan's `engine` has `region`, `profile` and `secrets` (the SSM parameters); a handle has those, `arn` and `name`.
class TrainingEngine : public Engine {
 public:
  explicit TrainingEngine(Progress& progress) : progress_(progress), accesses_(progress) {}

  [[nodiscard]] Abilities abilities() const final { return {.aws_secrets = true, .instance_groups = true}; }
  void adapt(Value& document, Findings& findings) const override;
  void add_defaults(Value& document, std::string_view stored_for, Findings& findings) const final;
  [[nodiscard]] std::string generate_name(const Job& job, const Facts& facts) const override;
  [[nodiscard]] Billing billing(const Job& job) const override;
  void discover(const Job& job, Reach reach, Facts& facts, Findings& findings) override;
  [[nodiscard]] node::Folders folders(const Job& job, const Facts& facts) const override;
  /// `sent` has the CreateTrainingJob body as `request`.
  [[nodiscard]] Plan plan(const Job& job, const Facts& facts, Findings& findings) const override;
  void verify(const Job& job, const Facts& facts, const Plan& plan, Findings& findings) override;
  void stage(const Run& run, const Job& job, const Facts& facts, const Plan& plan) final;
  std::expected<Handle, Error> submit(const Run& run, const Named<std::string>& secrets) final;
  std::vector<Status> status(std::span<const SubmittedRun> runs) final;
  LogPage logs(const SubmittedRun& job, const Value& cursor, std::optional<int> rank) final;
  void fetch(const SubmittedRun& job, const fs::path& into) final;
  void release(const Run& run, bool checkpoints_too) final;
  [[nodiscard]] std::optional<CheckpointPlace> checkpoints_of(const Run& run) const final;

  [[nodiscard]] Milliseconds poll_interval() const final { return Seconds(4); }
  [[nodiscard]] Milliseconds log_delay() const final { return Seconds(3); }

 protected:
  Access& access(const Value& place) { return accesses_.at(place); }
  /// A plan's `engine` for a job that Sortie did not start.
  Value place_of(const Job& job);
  static Handle handle_of(const Value& engine, const std::string& arn, const std::string& name);
  static Finding name_taken(const std::string& message);

  /// Why a job may not have this name, if it may not.
  virtual std::optional<Finding> clash_of_name(aws::Session& session, const Job& job, const std::string& name);
  /// Sends `plan["request"]` once, with the contract of `submit`. A CallError that surely had no effect is a refusal.
  virtual std::expected<Handle, Error> send(aws::Session& session, const Run& run, const Value& plan) = 0;
  virtual Status status_of_run(aws::Session& session, const SubmittedRun& job) = 0;
  /// The training jobs of a run, oldest first.
  virtual Strings training_jobs(aws::Session& session, const SubmittedRun& job) = 0;

 private:
  Status look_at(const SubmittedRun& job);

  Progress& progress_;
  Accesses accesses_;
  LogReader log_reader_;
};

}  // namespace sortie::sagemaker
