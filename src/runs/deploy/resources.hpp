#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "aws/session.hpp"

namespace sortie::deploy {

/// One of the three SageMaker resources of a deployment: model, endpoint configuration or endpoint.
struct Resource {
  std::string_view api;  ///< `Model`, as in CreateModel, DescribeModel, DeleteModel and ModelName
  std::string_view noun;
  /// Fields that Describe returns as they were sent, which tell it from another resource of the same name.
  std::array<std::string_view, 2> marks;

  [[nodiscard]] std::string operation(std::string_view verb) const { return std::string(verb).append(api); }
  [[nodiscard]] std::string name_field() const { return std::string(api) + "Name"; }
};

/// In the order in which they are created.
inline constexpr std::array resources{
    Resource{"Model", "model", {"PrimaryContainer.Image", "PrimaryContainer.ModelDataUrl"}},
    Resource{"EndpointConfig",
             "endpoint configuration",
             {"ProductionVariants[0].ModelName", "ProductionVariants[0].InstanceType"}},
    Resource{"Endpoint", "endpoint", {"EndpointName", "EndpointConfigName"}},
};
inline constexpr const Resource& model_resource = resources.front();
inline constexpr const Resource& endpoint_resource = resources.back();

/// Empty when there is none of that name.
std::optional<Value> describe(aws::Session& session, const Resource& resource, const std::string& name);

bool is_being_deleted(const Value& description);

/// Waits while the endpoint is being created, changed or deleted, and describes it then. Empty once it is gone.
std::optional<Value> await_rest(aws::Session& session, const std::string& endpoint);

/// False when there is none of that name. An endpoint that is changing is waited for, as SageMaker demands.
bool delete_by_name(aws::Session& session, const Resource& resource, const std::string& name);

}  // namespace sortie::deploy
