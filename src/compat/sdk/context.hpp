#pragma once

#include <optional>

#include "aws/s3.hpp"

namespace sortie::sdk {

/// One question, with the defaults files merged under its job keys. AWS is reached only when an operation asks.
class Context {
 public:
  Context(Value question, Progress& progress);

  const Value& operator[](std::string_view argument) const { return question_[argument]; }
  [[nodiscard]] const Value& job() const { return job_; }
  [[nodiscard]] Progress& progress() const { return progress_; }
  aws::Session& session();
  aws::S3& s3();

 private:
  Value question_;
  Progress& progress_;
  Value job_;
  std::optional<aws::Session> session_;
  std::optional<aws::S3> s3_;
};

}  // namespace sortie::sdk
