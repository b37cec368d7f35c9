#include <fmt/format.h>

#include <algorithm>

#include "aws/staging/upload.hpp"
#include "engines/sagemaker/internal.hpp"
#include "job/run_inputs.hpp"

namespace sortie::sagemaker {
namespace {

std::string_view code_channel(const TrainingJobSpec& spec) { return spec.runner.ours ? "sortie-code" : "code"; }

Value s3_channel(std::string_view name, const std::string& uri, const Value& settings) {
  Value source =
      Value::map({{"S3DataType", "S3Prefix"}, {"S3Uri", uri}, {"S3DataDistributionType", "FullyReplicated"}});
  copy_renamed(settings, source,
               {{"s3_data_type", "S3DataType"},
                {"distribution", "S3DataDistributionType"},
                {"attribute_names", "AttributeNames"},
                {"instance_groups", "InstanceGroupNames"},
                {"model_access_config", "ModelAccessConfig"},
                {"hub_access_config", "HubAccessConfig"}});
  Value channel = Value::map({{"ChannelName", name}, {"DataSource", Value::map({{"S3DataSource", source}})}});
  copy_renamed(settings, channel,
               {{"compression", "CompressionType"},
                {"content_type", "ContentType"},
                {"record_wrapping", "RecordWrapperType"},
                {"input_mode", "InputMode"}});
  if (settings.contains("shuffle_config"))
    channel.slot("ShuffleConfig").set("Seed", settings["shuffle_config"]["seed"]);
  return channel;
}

Value file_system_channel(std::string_view name, const Value& settings) {
  Value source = Value::map({{"FileSystemAccessMode", "ro"}});
  copy_renamed(settings, source,
               {{"file_system_id", "FileSystemId"},
                {"file_system_type", "FileSystemType"},
                {"directory_path", "DirectoryPath"},
                {"file_system_access_mode", "FileSystemAccessMode"}});
  Value channel = Value::map({{"ChannelName", name}, {"DataSource", Value::map({{"FileSystemDataSource", source}})}});
  channel.set_if_given("ContentType", settings["content_type"]);
  return channel;
}

/// SageMaker takes instance groups on all channels or on none.
void name_groups_on_all_or_none(const Estimator& estimator, Value& channels) {
  const auto names_any = [](const Value& channel) {
    return channel["DataSource"]["S3DataSource"]["InstanceGroupNames"].size() > 0;
  };
  if (std::ranges::none_of(channels.items(), names_any)) return;
  Strings every_group;
  for (const auto& group : estimator.instance_groups) every_group.push_back(group.name);
  for (Value& channel : channels.mutable_items()) {
    if (channel["DataSource"].contains("S3DataSource") && !names_any(channel))
      channel.slot("DataSource").slot("S3DataSource").set("InstanceGroupNames", every_group);
  }
}

}  // namespace

Value channels_of(const TrainingJobSpec& spec) {
  Value channels = Value::list();
  for (const auto& [name, key, channel] : spec.inputs) {
    if (channel.is_file_system()) {
      channels.push(file_system_channel(name, channel.settings));
    } else {
      const bool is_uploaded = channel.is_path() && !job::is_to_come(channel);
      channels.push(
          s3_channel(name, is_uploaded ? uploaded_uri(spec, name).text() : channel.location.text, channel.settings));
    }
  }
  // The SDK leaves its code channel in the job's mode, though Pipe would give the toolkit no file to unpack.
  const Value as_files = Value::map({{"input_mode", "File"}});
  if (has_code_channel(spec)) {
    channels.push(s3_channel(code_channel(spec), spec.code_uri(), input_mode_of(spec) == "File" ? Value() : as_files));
  }
  if (spec.runner.ours)
    channels.push(s3_channel(runner_channel, staging::beside(spec.locations.bundle, "").text(), as_files));
  if (!spec.continuation.output.empty()) channels.push(s3_channel(earlier_channel, spec.continuation.output, as_files));
  name_groups_on_all_or_none(spec.estimator, channels);
  return channels;
}

std::string input_mode_of(const TrainingJobSpec& spec) {
  const Value& inputs = spec.job.document["inputs"];
  return inputs.contains("s3_data") && inputs.contains("input_mode") ? inputs["input_mode"].text()
                                                                     : spec.estimator.input_mode;
}

std::string channel_folder(std::string_view name) {
  return fmt::format("{}/input/data/{}", node::container_root, name);
}

bool has_code_channel(const TrainingJobSpec& spec) {
  return spec.runner.ours ? spec.facts.code.archive_uri.has_value()
                          : spec.estimator.enable_network_isolation && spec.has_code();
}

std::string code_in_channel(const TrainingJobSpec& spec) {
  const std::string uri = spec.code_uri();
  return channel_folder(code_channel(spec)) + uri.substr(uri.rfind('/'));
}

aws::S3Uri uploaded_uri(const TrainingJobSpec& spec, std::string_view name) {
  for (const auto& [listed, manifest] : spec.facts.uploads) {
    if (listed == name) return staging::input_uri(spec.locations.root, manifest);
  }
  return spec.locations.root;  // The path is missing, which has already been reported.
}

}  // namespace sortie::sagemaker
