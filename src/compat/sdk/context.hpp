#pragma once

#include <optional>

#include "aws/s3.hpp"

namespace sortie::sdk {

/// One request of the Python package, with the defaults files merged under its job keys. AWS is reached on first use.
class Context {
 public:
  Context(Value question, Progress& progress);

  const Value& operator[](std::string_view argument) const { return question_[argument]; }
  [[nodiscard]] const Value& question() const { return question_; }
  [[nodiscard]] const Value& job() const { return job_; }
  [[nodiscard]] Progress& progress() const { return progress_; }
  /// Shows warnings and notes at the script's line, the question's `place`.
  void say(const Findings& findings) const;
  aws::Session& session();
  aws::S3& s3();

 private:
  Value question_;
  Progress& progress_;
  Value job_;
  std::optional<aws::Session> session_;
  std::optional<aws::S3> s3_;
};

// The operations behind the SDK's models and predictors. Their rules are in runs/deploy.

/// The deployment keys that follow from the run `run`, with the job keys `keys` merged over its own.
Value model_keys(Context& context);
/// Deploys `keys`, or shows what that would send. `run` is the run that they came from, if any.
Value deploy(Context& context);
Value deploy_plan(Context& context);
/// Repacks and uploads the model of `keys` if it needs that, and gives the body of its CreateModel.
Value model_request(Context& context);
/// Sends `body`, in base64, to the endpoint `name`.
Value invoke(Context& context);
/// Deletes the `resource` (`Model`, `EndpointConfig` or `Endpoint`) called `name`, whoever made it.
Value delete_resource(Context& context);

}  // namespace sortie::sdk
