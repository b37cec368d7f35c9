#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "engines/sagemaker/training_job.hpp"

namespace sortie::sagemaker {
namespace {

struct KeySource {
  std::string_view key;
  std::string_view field;  ///< of DescribeTrainingJob's answer
};

constexpr std::array key_sources{
    KeySource{"role", "RoleArn"},
    KeySource{"image_uri", "AlgorithmSpecification.TrainingImage"},
    KeySource{"input_mode", "AlgorithmSpecification.TrainingInputMode"},
    KeySource{"metric_definitions", "AlgorithmSpecification.MetricDefinitions"},
    KeySource{"container_entry_point", "AlgorithmSpecification.ContainerEntrypoint"},
    KeySource{"container_arguments", "AlgorithmSpecification.ContainerArguments"},
    KeySource{"instance_type", "ResourceConfig.InstanceType"},
    KeySource{"instance_count", "ResourceConfig.InstanceCount"},
    KeySource{"volume_size", "ResourceConfig.VolumeSizeInGB"},
    KeySource{"volume_kms_key", "ResourceConfig.VolumeKmsKeyId"},
    KeySource{"keep_alive_period_in_seconds", "ResourceConfig.KeepAlivePeriodInSeconds"},
    KeySource{"training_plan", "ResourceConfig.TrainingPlanArn"},
    KeySource{"max_run", "StoppingCondition.MaxRuntimeInSeconds"},
    KeySource{"max_wait", "StoppingCondition.MaxWaitTimeInSeconds"},
    KeySource{"output_path", "OutputDataConfig.S3OutputPath"},
    KeySource{"output_kms_key", "OutputDataConfig.KmsKeyId"},
    KeySource{"checkpoint_s3_uri", "CheckpointConfig.S3Uri"},
    KeySource{"checkpoint_local_path", "CheckpointConfig.LocalPath"},
    KeySource{"environment", "Environment"},
    KeySource{"subnets", "VpcConfig.Subnets"},
    KeySource{"security_group_ids", "VpcConfig.SecurityGroupIds"},
    KeySource{"use_spot_instances", "EnableManagedSpotTraining"},
    KeySource{"enable_network_isolation", "EnableNetworkIsolation"},
    KeySource{"encrypt_inter_container_traffic", "EnableInterContainerTrafficEncryption"},
    KeySource{"max_retry_attempts", "RetryStrategy.MaximumRetryAttempts"},
    KeySource{"enable_infra_check", "InfraCheckConfig.EnableInfraCheck"},
    KeySource{"enable_remote_debug", "RemoteDebugConfig.EnableRemoteDebug"},
    KeySource{"disable_profiler", "ProfilerConfig.DisableProfiler"},
};

// The prefixes of the repositories of AWS's images.
constexpr std::array other_frameworks{"tensorflow-", "mxnet-", "sagemaker-", "pytorch-", "huggingface-"};

bool says_nothing(const Value& value) {
  return value.is_null() || value == Value(false) || value == Value(0) || value == Value("") ||
         (value.is_container() && value.size() == 0);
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

void add_sent_hyperparameters(const Value& sent, bool of_a_framework, Value& keys) {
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

void add_listed_tags(aws::Session& session, const Value& description, Value& keys) {
  Value input = Value::map({{"ResourceArn", description["TrainingJobArn"]}});
  do {
    const Value page = session.call(aws::Service::sagemaker, "ListTags", input);
    for (const Value& tag : page["Tags"].items()) {
      // Tags that AWS added itself cannot be sent in a request.
      if (!tag["Key"].text().starts_with("aws:")) keys.slot("tags").push(tag);
    }
    input.set("NextToken", page["NextToken"]);
  } while (!input["NextToken"].text().empty());
}

}  // namespace

Value keys_of_training_job(aws::Session& session, const Value& description, const std::string& framework,
                           const std::string& model_channel_name) {
  const std::string& name = description["TrainingJobName"].text();
  Value keys = Value::map({{"base_job_name", base_of(name)}});
  for (const auto& [key, field] : key_sources) {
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
    if (channel["ChannelName"] != Value(model_channel_name)) continue;
    keys.set("model_channel_name", channel["ChannelName"]);
    keys.set_if_given("model_uri", channel["DataSource"]["S3DataSource"]["S3Uri"]);
  }
  add_sent_hyperparameters(description["HyperParameters"], !framework.empty(), keys);
  if (!framework.empty()) add_versions(framework, name, keys);
  add_listed_tags(session, description, keys);
  return keys;
}

Value model_data_of(const Value& description) {
  std::string uri = description["ModelArtifacts"]["S3ModelArtifacts"].text();
  if (uri.empty())
    uri = (results_folder(description) / (is_uncompressed(description) ? "model" : "model.tar.gz")).text();
  return is_uncompressed(description) ? uncompressed_model(aws::S3Uri::of(uri)) : Value(uri);
}

Value uncompressed_model(const aws::S3Uri& folder) {
  const Value source =
      Value::map({{"S3Uri", (folder / "").text()}, {"S3DataType", "S3Prefix"}, {"CompressionType", "None"}});
  return Value::map({{"S3DataSource", source}});
}

std::string framework_of_training_image(const std::string& uri) {
  const std::string repository = uri.substr(uri.find('/') + 1);
  if (repository.starts_with("pytorch-training:")) return "pytorch";
  return repository.starts_with("huggingface-") && repository.contains("-training:") ? "huggingface" : "";
}

void name_versions_of_image(Value& keys) {
  const std::string framework = framework_of_training_image(keys["image_uri"].text());
  if (framework.empty()) return;
  keys.set("framework", framework);
  add_versions(framework, "the job", keys);
}

}  // namespace sortie::sagemaker
