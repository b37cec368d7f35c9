#include <algorithm>

#include "engines/sagemaker/training_job.hpp"
#include "runs/deploy/plan.hpp"

namespace sortie::deploy {
namespace {

Value tags_of(const Deployment& deployment, const Value& defaults) {
  Value tags = Value::list();
  for (const auto& [name, value] : deployment.tags) tags.push(Value::map({{"Key", name}, {"Value", value}}));
  for (const Value& tag : defaults["Tags"].items()) {
    if (std::ranges::none_of(tags.items(), [&](const Value& own) { return own["Key"] == tag["Key"]; })) tags.push(tag);
  }
  return tags;
}

Value container_of(const Plan& plan) {
  const Deployment& deployment = plan.deployment;
  const Value& model = deployment.model_data;
  Value container = Value::map({{"Image", plan.image}, {"Environment", environment_of(deployment)}});
  if (plan.archive) {
    container.set("ModelDataUrl", plan.archive->text());
  } else if (model.text().ends_with('/')) {
    container.set("ModelDataSource", sagemaker::uncompressed_model(aws::S3Uri::of(model.text())));
  } else {
    container.set_if_given(model.is_map() ? "ModelDataSource" : "ModelDataUrl", model);
  }
  container.set_if_given("ImageConfig", deployment.image_config);
  return container;
}

Value model_request(const Plan& plan, const Value& tags) {
  const Deployment& deployment = plan.deployment;
  Value request = Value::map(
      {{"ModelName", plan.model_name}, {"ExecutionRoleArn", plan.role_arn}, {"PrimaryContainer", container_of(plan)}});
  if (tags.size() > 0) request.set("Tags", tags);
  if (!deployment.subnets.empty())
    request.set("VpcConfig",
                Value::map({{"Subnets", deployment.subnets}, {"SecurityGroupIds", deployment.security_group_ids}}));
  if (deployment.enable_network_isolation) request.set("EnableNetworkIsolation", true);
  return request;
}

Value serverless_config(const Value& given) {
  Value config =
      Value::map({{"MemorySizeInMB", given["memory_size_in_mb"]}, {"MaxConcurrency", given["max_concurrency"]}});
  config.set_if_given("ProvisionedConcurrency", given["provisioned_concurrency"]);
  return config;
}

Value variant_of(const Plan& plan) {
  const Deployment& deployment = plan.deployment;
  const auto in_seconds = [](Seconds time) { return time.count(); };
  Value variant =
      Value::map({{"VariantName", "AllTraffic"}, {"ModelName", plan.model_name}, {"InitialVariantWeight", 1}});
  variant.set_if_given("InferenceAmiVersion", deployment.inference_ami_version);
  if (deployment.is_serverless()) {
    variant.set("ServerlessConfig", serverless_config(deployment.serverless));
    return variant;
  }
  variant.set("InitialInstanceCount", deployment.initial_instance_count);
  variant.set("InstanceType", deployment.instance_type);
  variant.set_if_given("VolumeSizeInGB", deployment.volume_size);
  variant.set_if_given("ModelDataDownloadTimeoutInSeconds", deployment.download_timeout.transform(in_seconds));
  variant.set_if_given("ContainerStartupHealthCheckTimeoutInSeconds", deployment.startup_timeout.transform(in_seconds));
  return variant;
}

Value config_request(const Plan& plan, const Value& tags) {
  Value request =
      Value::map({{"EndpointConfigName", plan.endpoint_name}, {"ProductionVariants", Value::list({variant_of(plan)})}});
  if (tags.size() > 0) request.set("Tags", tags);
  request.set_if_given("KmsKeyId", plan.deployment.kms_key);
  return request;
}

}  // namespace

Value environment_of(const Deployment& deployment) {
  Value variables = Value::map_of(deployment.env);
  if (deployment.framework == "none" && !deployment.entry_point) return variables;
  const auto set_for_script = [&](const char* name, const std::string& value) {
    if (deployment.entry_point || !variables.contains(name)) variables.set(name, deployment.entry_point ? value : "");
  };
  set_for_script("SAGEMAKER_PROGRAM", script_name(deployment));
  set_for_script("SAGEMAKER_SUBMIT_DIRECTORY", "/opt/ml/model/code");
  variables.set("SAGEMAKER_CONTAINER_LOG_LEVEL", std::to_string(deployment.container_log_level));
  variables.set("SAGEMAKER_REGION", deployment.region);
  if (const int workers = deployment.model_server_workers.value_or(0); workers > 0)
    variables.set("SAGEMAKER_MODEL_SERVER_WORKERS", std::to_string(workers));
  return variables;
}

Value requests_of(const Plan& plan, const Value& defaults) {
  const auto tags = [&](const char* resource) { return tags_of(plan.deployment, defaults[resource]); };
  const Value endpoint = Value::map(
      {{"EndpointName", plan.endpoint_name}, {"EndpointConfigName", plan.endpoint_name}, {"Tags", tags("Endpoint")}});
  return Value::map({{"CreateModel", model_request(plan, tags("Model"))},
                     {"CreateEndpointConfig", config_request(plan, tags("EndpointConfig"))},
                     {"CreateEndpoint", endpoint}});
}

}  // namespace sortie::deploy
