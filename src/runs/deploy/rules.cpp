#include "engines/sagemaker/rules.hpp"

#include <array>
#include <cctype>

#include "core/catalog/instances.hpp"
#include "core/config/path.hpp"
#include "job/name.hpp"
#include "runs/deploy/plan.hpp"

namespace sortie::deploy {
namespace {

using rules::Report;
using sagemaker::check_limit;

void has_somewhere_to_run(const Deployment& deployment, Report& report) {
  if (deployment.is_serverless()) return;
  if (deployment.instance_type.empty()) {
    report.add({"instance_type", "an endpoint needs an instance type",
                "give one, such as ml.m5.xlarge, or serverless_inference_config"});
  } else if (deployment.instance_type.starts_with("local")) {
    report.add({"instance_type", "Sortie does not serve models on this machine", "give one such as ml.m5.xlarge"});
  }
}

void serverless_has_no_instances(const Deployment& deployment, Report& report) {
  if (!deployment.is_serverless()) return;
  for (const char* key :
       {"instance_type", "volume_size", "model_data_download_timeout", "container_startup_health_check_timeout"}) {
    if (deployment.document.contains(key)) report.add({key, "a serverless endpoint does not use it", "leave it out"});
  }
}

// SageMaker's guide, Serverless Inference, "Feature exclusions".
void serverless_has_no_network(const Deployment& deployment, Report& report) {
  if (!deployment.is_serverless()) return;
  if (!deployment.subnets.empty()) {
    report.add({"subnets", "a serverless endpoint cannot join a VPC, and this model has subnets",
                "give instance_type in place of serverless_inference_config, or leave the VPC with subnets=null "
                "security_group_ids=null"});
  }
  if (deployment.enable_network_isolation) {
    report.add({"enable_network_isolation", "a serverless endpoint cannot be cut off from the network",
                "give instance_type in place of serverless_inference_config, or enable_network_isolation=false"});
  }
}

void code_has_a_script(const Deployment& deployment, Report& report) {
  if (deployment.source_dir && !deployment.source_is_archive() && !deployment.entry_point)
    report.add({"source_dir", "no code is packed without an entry_point", "name the script with the handlers"});
}

void image_can_be_chosen(const Deployment& deployment, Report& report) {
  if (deployment.image_uri) return;
  if (deployment.framework == "none") {
    report.add({"image_uri", "without a framework there is no image", "give image_uri"});
  } else if (catalog::family_of(deployment.instance_type).starts_with("inf")) {
    report.add({"instance_type", "Sortie's catalog has no images for Inferentia", "give image_uri"});
  }
}

void has_a_role(const Deployment& deployment, Report& report) {
  const std::string& role = deployment.role;
  const std::string hint = "give the name or ARN of a role that SageMaker may assume";
  if (role.empty()) {
    report.add({"role", "an endpoint needs a role", hint});
  } else if (role.starts_with("arn:") ? !sagemaker::is_role_arn(role) : !is_made_of_alnum(role, "_+=,.@-/")) {
    report.add({"role", "this is not an IAM role", hint});
  }
}

void network_is_whole(const Deployment& deployment, Report& report) {
  if (deployment.subnets.empty() != deployment.security_group_ids.empty())
    report.add({deployment.subnets.empty() ? "security_group_ids" : "subnets",
                "a VPC needs both subnets and security_group_ids", "give both, or neither"});
}

void names_are_allowed(const Deployment& deployment, Report& report) {
  for (const char* key : {"model_name", "endpoint_name"}) {
    const Value& name = deployment.document[key];
    if (name.is_text() && (name.text().empty() || !sagemaker::is_resource_name(name.text())))
      report.add({key, "SageMaker's names have only letters, digits and inner hyphens",
                  "write " + job::plain_name(name.text())});
  }
  for (const auto& [name, value] : deployment.env) {
    if (name.empty() || !is_made_of_alnum(name, "_") || std::isdigit(static_cast<unsigned char>(name.front())) != 0)
      report.add({config::child_key("env", name), "this is not a variable's name", "use letters, digits and _"});
  }
}

void amounts_are_allowed(const Deployment& deployment, Report& report) {
  const auto check_length = [&](const std::string& key, const std::string& text, std::string_view limit) {
    check_limit(key, static_cast<std::int64_t>(character_count(text)), "characters", limit, report);
  };
  check_length("model_name", deployment.model_name.value_or(""), "hosting.name_length");
  check_length("endpoint_name", deployment.endpoint_name.value_or(""), "hosting.name_length");
  check_length("image_uri", deployment.image_uri.value_or(""), "image.length");
  for (const auto& [name, value] : deployment.env)
    check_length(config::child_key("env", name), value, "hosting.environment.value_length");
  for (const auto& [key, limit] : {std::pair("subnets", "subnets.count"), std::pair("tags", "tags.count"),
                                   std::pair("security_group_ids", "security_groups.count")}) {
    if (const auto count = deployment.document[key].size(); count > 0)
      check_limit(key, static_cast<std::int64_t>(count), "items", limit, report);
  }
  for (const auto& [key, time] : {std::pair("model_data_download_timeout", deployment.download_timeout),
                                  std::pair("container_startup_health_check_timeout", deployment.startup_timeout)}) {
    if (time) check_limit(key, time->count(), "seconds", "hosting.timeout.seconds", report);
  }
}

void locations_can_be_reached(const Deployment& deployment, Report& report) {
  if (deployment.code_location && !aws::S3Uri::parse(*deployment.code_location))
    report.add({"code_location", "this must be a place in S3", "write s3://BUCKET/PREFIX"});
  if (deployment.model_data.is_map() && !deployment.model_location().value_or(WrittenPath()).is_s3())
    report.add({"model_data", "a map must be the API's ModelDataSource", "give S3DataSource.S3Uri, or just the URI"});
  for (const auto& [key, path] :
       {std::pair("model_data", deployment.model_location()), std::pair("source_dir", deployment.source_dir)}) {
    if (path && path->is_remote() && !aws::S3Uri::parse(path->text))
      report.add({key, "this is neither in S3 nor on this machine", "write s3://BUCKET/KEY, or a path"});
  }
}

void tags_are_allowed(const Deployment& deployment, Report& report) {
  sagemaker::check_tags("tags", deployment.tags, report);
}

using DeploymentRule = rules::Rule<Deployment>;

constexpr std::array deployment_rules{
    DeploymentRule{"deploy.no-instance", Severity::error, has_somewhere_to_run},
    DeploymentRule{"deploy.unused-key", Severity::warning, serverless_has_no_instances},
    DeploymentRule{"deploy.unused-key", Severity::warning, code_has_a_script},
    DeploymentRule{"deploy.not-serverless", Severity::error, serverless_has_no_network},
    DeploymentRule{"deploy.no-image", Severity::error, image_can_be_chosen},
    DeploymentRule{"deploy.no-role", Severity::error, has_a_role},
    DeploymentRule{"deploy.half-a-vpc", Severity::error, network_is_whole},
    DeploymentRule{"sagemaker.bad-name", Severity::error, names_are_allowed},
    DeploymentRule{"sagemaker.limit", Severity::error, amounts_are_allowed},
    DeploymentRule{"sagemaker.bad-location", Severity::error, locations_can_be_reached},
    DeploymentRule{"sagemaker.bad-tag", Severity::error, tags_are_allowed},
};

}  // namespace

void check_deployment(const Deployment& deployment, Findings& findings) {
  rules::apply_rules(deployment_rules, findings, deployment);
}

}  // namespace sortie::deploy
