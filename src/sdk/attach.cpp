#include "sdk/attach.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backend/sagemaker/training_job.hpp"
#include "config/json.hpp"
#include "config/path.hpp"

namespace sortie::sdk {
namespace {

struct Source {
  std::string_view key;
  std::string_view field;  ///< of DescribeTrainingJob's answer
};

constexpr std::array sources{
    Source{"role", "RoleArn"},
    Source{"image_uri", "AlgorithmSpecification.TrainingImage"},
    Source{"input_mode", "AlgorithmSpecification.TrainingInputMode"},
    Source{"metric_definitions", "AlgorithmSpecification.MetricDefinitions"},
    Source{"container_entry_point", "AlgorithmSpecification.ContainerEntrypoint"},
    Source{"container_arguments", "AlgorithmSpecification.ContainerArguments"},
    Source{"instance_type", "ResourceConfig.InstanceType"},
    Source{"instance_count", "ResourceConfig.InstanceCount"},
    Source{"volume_size", "ResourceConfig.VolumeSizeInGB"},
    Source{"volume_kms_key", "ResourceConfig.VolumeKmsKeyId"},
    Source{"keep_alive_period_in_seconds", "ResourceConfig.KeepAlivePeriodInSeconds"},
    Source{"training_plan", "ResourceConfig.TrainingPlanArn"},
    Source{"max_run", "StoppingCondition.MaxRuntimeInSeconds"},
    Source{"max_wait", "StoppingCondition.MaxWaitTimeInSeconds"},
    Source{"output_path", "OutputDataConfig.S3OutputPath"},
    Source{"output_kms_key", "OutputDataConfig.KmsKeyId"},
    Source{"checkpoint_s3_uri", "CheckpointConfig.S3Uri"},
    Source{"checkpoint_local_path", "CheckpointConfig.LocalPath"},
    Source{"environment", "Environment"},
    Source{"subnets", "VpcConfig.Subnets"},
    Source{"security_group_ids", "VpcConfig.SecurityGroupIds"},
    Source{"use_spot_instances", "EnableManagedSpotTraining"},
    Source{"enable_network_isolation", "EnableNetworkIsolation"},
    Source{"encrypt_inter_container_traffic", "EnableInterContainerTrafficEncryption"},
    Source{"max_retry_attempts", "RetryStrategy.MaximumRetryAttempts"},
    Source{"enable_infra_check", "InfraCheckConfig.EnableInfraCheck"},
    Source{"enable_remote_debug", "RemoteDebugConfig.EnableRemoteDebug"},
    Source{"disable_profiler", "ProfilerConfig.DisableProfiler"},
};

// The repositories of AWS's images start so.
constexpr std::array other_frameworks{"tensorflow-", "mxnet-", "sagemaker-", "pytorch-", "huggingface-"};

bool says_nothing(const Value& value) {
  return value.is_null() || value == Value(false) || value == Value(0) || value == Value("") ||
         (value.is_container() && value.size() == 0);
}

Value describe(Context& context) {
  const std::string& name = context["name"].text();
  if (auto description = sagemaker::describe_training_job(context.session(), name)) return std::move(*description);
  throw input_error("run.unknown", fmt::format("SageMaker has no job named {} in {}", name, context.session().region()),
                    "check the name and the session's region");
}

bool is_uncompressed(const Value& description) {
  return description["OutputDataConfig"]["CompressionType"].text() == "NONE";
}

/// The name less the time that the SDK or Sortie put at its end.
std::string base_of(const std::string& name) {
  const auto fits = [](char shape, char c) {
    return shape == '-' ? c == '-' : (c >= '0' && c <= '9') || (shape == 'x' && is_made_of_alnum({&c, 1}));
  };
  for (const std::string_view shape : {"-0000-00-00-00-00-00-000", "-0000-00-00-00-00-00-xxxxxx", "-000000-0000"}) {
    if (name.size() <= shape.size()) continue;
    const auto start = name.size() - shape.size();
    if (std::ranges::equal(shape, std::string_view(name).substr(start), fits)) return name.substr(0, start);
  }
  return name;
}

void add_hyperparameters(const Value& sent, bool of_a_framework, Value& keys) {
  const bool encoded = of_a_framework || sent.contains("sagemaker_program");
  Value values = Value::map();
  for (const auto& entry : sent.entries()) {
    values.set(entry.key, encoded ? config::parse_json(entry.value.text()).value_or(entry.value) : entry.value);
  }
  keys.set_if_given("entry_point", values["sagemaker_program"]);
  keys.set_if_given("source_dir", values["sagemaker_submit_directory"]);
  keys.set_if_given("container_log_level", values["sagemaker_container_log_level"]);
  keys.set("hyperparameters", std::move(values));
}

/// Reads the versions in a tag such as `2.1.0-transformers4.36.0-gpu-py310`. An image of the user's own has none.
void add_versions(const std::string& framework, const std::string& name, Value& keys) {
  const std::string uri = keys["image_uri"].text();
  const Strings parts = split(uri.substr(uri.find('/') + 1), ':');
  if (parts.size() != 2) return;
  const Strings words = split(parts[1], '-');
  const auto word_after = [&](std::string_view start) -> Value {
    const auto found = std::ranges::find_if(words, [&](const std::string& word) { return word.starts_with(start); });
    return found == words.end() ? Value() : Value(found->substr(start.size()));
  };
  const std::string& repository = parts[0];
  const Value python = word_after("py");
  if (!python.is_text() ||
      std::ranges::none_of(other_frameworks, [&](const char* start) { return repository.starts_with(start); }))
    return;
  if (!repository.starts_with(framework + "-") && !repository.starts_with("sagemaker-" + framework)) {
    throw input_error("attach.other-framework",
                      fmt::format("{} ran the image {}, which is not {}'s", name, repository, framework),
                      "attach it with the generic Estimator");
  }
  keys.set("py_version", "py" + python.text());
  keys.set_if_given("transformers_version", word_after("transformers"));
  keys.set(framework != "huggingface"          ? "framework_version"
           : repository.contains("tensorflow") ? "tensorflow_version"
                                               : "pytorch_version",
           words.front());
  keys.erase("image_uri");
}

void add_tags(Context& context, const Value& description, Value& keys) {
  Value input = Value::map({{"ResourceArn", description["TrainingJobArn"]}});
  do {
    const Value page = context.session().call(aws::Service::sagemaker, "ListTags", input);
    for (const Value& tag : page["Tags"].items()) {
      // AWS's own cannot be sent again.
      if (!tag["Key"].text().starts_with("aws:")) keys.slot("tags").push(tag);
    }
    input.set("NextToken", page["NextToken"]);
  } while (!input["NextToken"].text().empty());
}

}  // namespace

Value attach(Context& context) {
  const Value description = describe(context);
  const std::string& name = context["name"].text();
  const std::string& framework = context["framework"].text();
  Value keys = Value::map({{"base_job_name", base_of(name)}});
  for (const auto& [key, field] : sources) {
    if (const Value& value = config::lookup(description, field); !says_nothing(value)) keys.set(key, value);
  }
  if (is_uncompressed(description)) keys.set("disable_output_compression", true);
  for (const Value& group : description["ResourceConfig"]["InstanceGroups"].items()) {
    keys.slot("instance_groups")
        .push(Value::map({{"instance_group_name", group["InstanceGroupName"]},
                          {"instance_type", group["InstanceType"]},
                          {"instance_count", group["InstanceCount"]}}));
  }
  for (const Value& channel : description["InputDataConfig"].items()) {
    if (channel["ChannelName"] != context["model_channel_name"]) continue;
    keys.set("model_channel_name", channel["ChannelName"]);
    keys.set_if_given("model_uri", channel["DataSource"]["S3DataSource"]["S3Uri"]);
  }
  add_hyperparameters(description["HyperParameters"], !framework.empty(), keys);
  if (!framework.empty()) add_versions(framework, name, keys);
  add_tags(context, description, keys);
  return keys;
}

Value model(Context& context) {
  const Value description = describe(context);
  std::string uri = description["ModelArtifacts"]["S3ModelArtifacts"].text();
  if (uri.empty()) {
    const auto folder =
        aws::S3Uri::of(description["OutputDataConfig"]["S3OutputPath"].text()) / context["name"].text() / "output";
    uri = (folder / (is_uncompressed(description) ? "model" : "model.tar.gz")).text();
  }
  if (!is_uncompressed(description)) return Value::map({{"model_data", uri}});
  const Value source = Value::map(
      {{"S3Uri", (aws::S3Uri::of(uri) / "").text()}, {"S3DataType", "S3Prefix"}, {"CompressionType", "None"}});
  return Value::map({{"model_data", Value::map({{"S3DataSource", source}})}});
}

}  // namespace sortie::sdk
