#include <fmt/format.h>

#include "core/catalog/limits.hpp"
#include "engines/sagemaker/internal.hpp"
#include "job/node/variables.hpp"
#include "job/placeholders.hpp"

namespace sortie::sagemaker {
namespace {

Value seconds(const std::optional<Seconds>& duration) { return duration ? Value(duration->count()) : Value(); }

void set_unless_empty(Value& map, std::string_view key, Value value) {
  if (value.size() > 0) map.set(key, std::move(value));
}

Value algorithm_of(const TrainingJobSpec& spec, const node::NodeSpec& node) {
  const Estimator& estimator = spec.estimator;
  Value algorithm = Value::map({{"TrainingImage", spec.image}, {"TrainingInputMode", input_mode_of(spec)}});
  if (spec.runner.ours) {
    // Without arguments of its own, SageMaker might add its usual `train`.
    Strings command = node::start_command(node, channel_folder(runner_channel));
    const Strings last{command.back()};
    command.pop_back();
    algorithm.set("ContainerEntrypoint", command);
    algorithm.set("ContainerArguments", last);
  } else {
    set_unless_empty(algorithm, "ContainerEntrypoint", estimator.container_entry_point);
    set_unless_empty(algorithm, "ContainerArguments", estimator.container_arguments);
  }
  set_unless_empty(algorithm, "MetricDefinitions", spec.job.document["metric_definitions"]);
  if (spec.framework.is_huggingface() || engines::is_at_least(spec.framework.framework_version.value_or(""), "1.3")) {
    algorithm.set("EnableSageMakerMetricsTimeSeries", true);
  }
  algorithm.set_if_given("EnableSageMakerMetricsTimeSeries", estimator.enable_sagemaker_metrics);
  if (estimator.training_repository_access_mode) {
    Value& registry = algorithm.slot("TrainingImageConfig");
    registry.set("TrainingRepositoryAccessMode", estimator.training_repository_access_mode);
    if (const auto& provider = estimator.training_repository_credentials_provider_arn) {
      registry.slot("TrainingRepositoryAuthConfig").set("TrainingRepositoryCredentialsProviderArn", provider);
    }
  }
  return algorithm;
}

Value resources_of(const TrainingJobSpec& spec) {
  const Estimator& estimator = spec.estimator;
  Value resources = Value::map();
  if (estimator.instance_groups.empty())
    resources = Value::map({{"InstanceType", spec.instance_type}, {"InstanceCount", spec.job.instance_count}});
  for (const auto& [name, type, count] : estimator.instance_groups) {
    resources.slot("InstanceGroups")
        .push(Value::map({{"InstanceGroupName", name}, {"InstanceType", type}, {"InstanceCount", count}}));
  }
  resources.set("VolumeSizeInGB", estimator.volume_size);
  resources.set_if_given("VolumeKmsKeyId", estimator.volume_kms_key);
  resources.set_if_given("KeepAlivePeriodInSeconds", seconds(estimator.keep_alive_period));
  resources.set_if_given("TrainingPlanArn", estimator.training_plan);
  return resources;
}

/// Our runner reads both maps from node.json. The request repeats what fits, for the console and the service itself.
Value part_that_fits(const std::string& map, const Value& whole, Findings& findings) {
  Value kept = Value::map();
  Strings left_out;
  for (const auto& entry : whole.entries()) {
    if (!job::node_pieces(entry.value.text()).is_text()) continue;
    if (fits_request(map, entry) && std::cmp_less(kept.size(), catalog::limit(map + ".count").most)) {
      kept.set(entry);
    } else {
      left_out.push_back(entry.key);
    }
  }
  if (left_out.empty()) return kept;
  const auto others = left_out.size() > 1 ? fmt::format(" and {} more", left_out.size() - 1) : "";
  findings.push_back(
      {Severity::note, "sagemaker.not-in-request", map,
       fmt::format("past SageMaker's limits, so passed to the script but not listed in the request: {}{}",
                   left_out.front(), others)});
  return kept;
}

void add_storage(const TrainingJobSpec& spec, Value& request) {
  const Estimator& estimator = spec.estimator;
  set_unless_empty(request, "InputDataConfig", channels_of(spec));
  Value output = Value::map({{"S3OutputPath", spec.locations.output}});
  output.set_if_given("KmsKeyId", estimator.output_kms_key);
  if (estimator.disable_output_compression) output.set("CompressionType", "NONE");
  request.set("OutputDataConfig", output);
  if (!estimator.checkpoint_s3_uri) return;
  request.slot("CheckpointConfig").set("S3Uri", estimator.checkpoint_s3_uri);
  request.slot("CheckpointConfig").set_if_given("LocalPath", spec.job.checkpoint_local_path);
}

void add_options(const Estimator& estimator, Value& request) {
  const auto nest = [&](const char* field, const char* inner, const Value& value) {
    if (!value.is_null()) request.slot(field).set(inner, value);
  };
  nest("StoppingCondition", "MaxWaitTimeInSeconds", seconds(estimator.max_wait));
  nest("RetryStrategy", "MaximumRetryAttempts", estimator.max_retry_attempts);
  nest("InfraCheckConfig", "EnableInfraCheck", estimator.enable_infra_check);
  nest("RemoteDebugConfig", "EnableRemoteDebug", estimator.enable_remote_debug);
  nest("SessionChainingConfig", "EnableSessionTagChaining", estimator.enable_session_tag_chaining);
  if (estimator.use_spot_instances) request.set("EnableManagedSpotTraining", true);
  if (estimator.enable_network_isolation) request.set("EnableNetworkIsolation", true);
  if (estimator.encrypt_inter_container_traffic) request.set("EnableInterContainerTrafficEncryption", true);
  if (!estimator.subnets.empty())
    request.set("VpcConfig",
                Value::map({{"Subnets", estimator.subnets}, {"SecurityGroupIds", estimator.security_group_ids}}));
  set_unless_empty(request, "ExperimentConfig", estimator.experiment_config);
  for (const auto& [key, value] : estimator.tags)
    request.slot("Tags").push(Value::map({{"Key", key}, {"Value", value}}));
}

}  // namespace

Value request_of(const TrainingJobSpec& spec, const node::NodeSpec& node, Findings& findings) {
  Value request =
      Value::map({{"TrainingJobName", spec.facts.job_name},
                  {"RoleArn", spec.role_arn},
                  {"AlgorithmSpecification", algorithm_of(spec, node)},
                  {"ResourceConfig", resources_of(spec)},
                  {"StoppingCondition", Value::map({{"MaxRuntimeInSeconds", max_run_of(spec.job).count()}})}});
  const auto add_map = [&](const char* field, const char* key, const Value& whole) {
    set_unless_empty(request, field, spec.runner.ours ? part_that_fits(key, whole, findings) : whole);
  };
  add_map("HyperParameters", "hyperparameters", encoded_hyperparameters(spec));
  auto variables = spec.job.environment;
  // Our runner fills these in from the container's own values, which the request would replace.
  if (spec.runner.ours)
    std::erase_if(variables, [](const auto& each) { return node::names_a_variable(each.first, each.second); });
  add_map("Environment", "environment", Value::map_of(variables));
  add_storage(spec, request);
  add_options(spec.estimator, request);
  add_debugging(spec, request);
  return request;
}

}  // namespace sortie::sagemaker
