#include "engines/sagemaker/node.hpp"

#include "engines/sagemaker/channels.hpp"
#include "engines/sagemaker/hyperparameters.hpp"
#include "engines/sagemaker/renaming.hpp"
#include "engines/sagemaker/secrets.hpp"

namespace sortie::sagemaker {
namespace {

/// As SageMaker writes it in inputdataconfig.json, where FastFile shows as File.
Value channel_config(const Blueprint& blueprint, const Value& settings) {
  const std::string mode = settings.contains("input_mode") ? settings["input_mode"].text() : input_mode_of(blueprint);
  Value config = Value::map({{"TrainingInputMode", mode == "Pipe" ? "Pipe" : "File"},
                             {"S3DistributionType", "FullyReplicated"},
                             {"RecordWrapperType", "None"}});
  copy_renamed(settings, config,
               {{"distribution", "S3DistributionType"},
                {"record_wrapping", "RecordWrapperType"},
                {"content_type", "ContentType"}});
  return config;
}

}  // namespace

contract::NodeSpec node_of(const Blueprint& blueprint) {
  contract::Placement placement{.job_name = blueprint.facts.job_name,
                                .folders = blueprint.facts.folders,
                                .image = blueprint.image,
                                .region = blueprint.region,
                                .instance_type = blueprint.instance_type};
  if (has_code_channel(blueprint)) placement.bundle = code_in_channel(blueprint);
  auto node = contract::node_spec(blueprint.job, blueprint.facts.code, placement);
  node.count = blueprint.node_count();

  Value& config = node.runner_config;
  config.set("stop_grace", stop_grace.count());
  if (blueprint.has_code()) config.set("module_dir", blueprint.code_uri());
  for (const Value parameters = framework_parameters(blueprint); const auto& entry : parameters.entries())
    config.slot("framework_parameters").set(entry);
  for (const auto& input : blueprint.inputs)
    config.slot("channels").slot(input.name).set("config", channel_config(blueprint, input.channel.settings));
  config.set("aws_secrets", secret_sources(blueprint));
  return node;
}

}  // namespace sortie::sagemaker
