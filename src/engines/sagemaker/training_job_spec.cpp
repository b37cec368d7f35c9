#include "engines/sagemaker/training_job_spec.hpp"

#include <fmt/format.h>

#include "engines/sagemaker/toolkit.hpp"
#include "core/catalog/accounts.hpp"
#include "core/catalog/instances.hpp"
#include "core/catalog/regions.hpp"
#include "job/node/node_spec.hpp"
#include "job/channel.hpp"
#include "aws/staging/bucket.hpp"

namespace sortie::sagemaker {
namespace {

std::string account_of(const Facts& facts) { return facts.account.value_or(std::string(catalog::unknown_account)); }

std::string role_arn_of(const Blueprint& blueprint) {
  std::string role = blueprint.estimator.role.value_or("");
  if (role.empty() || role.starts_with("arn:")) return role;
  if (const Value& looked_up = blueprint.facts.engine["role_arn"]; looked_up.is_text()) return looked_up.text();
  return fmt::format("arn:{}:iam::{}:role/{}", catalog::partition_of(blueprint.region).name,
                     account_of(blueprint.facts), role);
}

// A location that is no S3 URI has a finding of its own.
aws::S3Uri parsed(const std::string& text) { return aws::S3Uri::parse(text).value_or(aws::S3Uri{}); }

Locations locations_of(const Blueprint& blueprint) {
  const Estimator& estimator = blueprint.estimator;
  Locations locations;
  if (estimator.output_path) {
    locations.output = *estimator.output_path;
    locations.root = {.bucket = parsed(locations.output).bucket};
  } else {
    const aws::S3Uri bucket{.bucket = estimator.default_bucket.value_or(
                                staging::default_bucket(blueprint.region, account_of(blueprint.facts)))};
    locations.root = bucket / estimator.default_bucket_prefix.value_or("") / "";
    locations.output = locations.root.text();
    locations.own_bucket = !estimator.default_bucket;
  }
  if (estimator.code_location) locations.root = parsed(*estimator.code_location);
  locations.bundle = locations.root / blueprint.facts.job_name / "source" / contract::bundle_name;
  return locations;
}

}  // namespace

int Blueprint::node_count() const {
  int count = 0;
  for (const auto& group : estimator.instance_groups) count += group.count;
  return estimator.instance_groups.empty() ? job.instance_count : count;
}

std::vector<Input> inputs_of(const Job& job, const Estimator& estimator) {
  std::vector<Input> inputs;
  inputs.reserve(job.inputs.size() + 1);
  for (const auto& [name, channel] : job.inputs) inputs.push_back({name, job::key_of_channel(job, name), channel});
  // A few texts, such as a recipe, are of no use through a pipe.
  for (auto& input : inputs) {
    if (input.channel.settings.contains("files")) input.channel.settings.set("input_mode", "File");
  }
  if (estimator.model_uri) {
    const Value settings = Value::map({{"content_type", "application/x-sagemaker-model"}, {"input_mode", "File"}});
    inputs.push_back(
        {estimator.model_channel_name, "model_uri", {.location = *estimator.model_uri, .settings = settings}});
  }
  return inputs;
}

std::string training_instance_type(const Job& job, const Estimator& estimator) {
  if (job.instance_type || estimator.instance_groups.empty()) return job.instance_type.value_or("");
  for (const auto& group : estimator.instance_groups) {
    if (catalog::processor_of(group.type) != "cpu") return group.type;
  }
  return estimator.instance_groups.front().type;
}

Blueprint blueprint_of(const Job& job, const Facts& facts, Findings& findings) {
  Blueprint blueprint{.job = job,
                      .facts = facts,
                      .estimator = estimator_of(job),
                      .framework = backend::framework_of(job.document),
                      .region = facts.engine["region"].text()};
  blueprint.role_arn = role_arn_of(blueprint);
  blueprint.instance_type = training_instance_type(job, blueprint.estimator);
  if (job.image_uri) {
    blueprint.image = *job.image_uri;
  } else if (const auto found =
                 backend::find_framework_image(job.document, blueprint.instance_type, blueprint.region, findings)) {
    blueprint.image = found->uri;
    blueprint.image_pytorch = found->pytorch_version;
  }
  blueprint.inputs = inputs_of(job, blueprint.estimator);
  blueprint.locations = locations_of(blueprint);
  blueprint.runner = choose_runner(blueprint, findings);
  return blueprint;
}

}  // namespace sortie::sagemaker
