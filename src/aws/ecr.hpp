#pragma once

#include <memory>
#include <optional>
#include <string>

#include "aws/session.hpp"
#include "core/container/reference.hpp"
#include "core/container/tool.hpp"

namespace sortie::aws {

/// ECR in one region, as one user. It reaches AWS only when it is asked something.
/// A registry's `account` is empty for the user's own.
class Ecr {
 public:
  Ecr(container::EcrRegistry registry, std::string profile, Progress& progress);

  /// The host of the user's own registry.
  std::string own_host();
  /// A failure is reported but not thrown: the tool may have its own login, such as a credential helper.
  void log_in(const container::ContainerTool& tool, const std::string& host);
  /// Creates the repository if it is missing.
  void ensure_repository(const std::string& name);
  /// Empty when there is no such image or repository.
  std::optional<std::string> digest_of(const std::string& repository, const std::string& tag);

 private:
  Value call(std::string_view operation, Value input);
  const Value& authorization();

  container::EcrRegistry registry_;
  std::string profile_;
  Progress& progress_;
  std::unique_ptr<Session> session_;
  Value authorization_;
};

/// Logs in to the registries of those images that are in ECR, each once. With none, it does not reach AWS.
void log_in_for(const Strings& images, const container::ContainerTool& tool, const std::string& profile,
                Progress& progress);

}  // namespace sortie::aws
