#include "runs/deploy/plan.hpp"

#include <fmt/format.h>

#include "aws/staging/upload.hpp"
#include "core/catalog/regions.hpp"
#include "core/container/reference.hpp"
#include "engines/framework.hpp"
#include "engines/image_fit.hpp"
#include "engines/sagemaker/estimator.hpp"
#include "engines/sagemaker/rules.hpp"
#include "job/name.hpp"
#include "job/rules/rules.hpp"
#include "job/secret_sources.hpp"
#include "runs/deploy/resources.hpp"
#include "runs/record/store.hpp"

namespace sortie::deploy {
namespace {

std::string serving_image(const Deployment& deployment, Findings& findings) {
  if (deployment.image_uri || deployment.framework == "none") return deployment.image_uri.value_or("");
  // A serverless endpoint has only CPUs, so this type picks the right image.
  const std::string type = deployment.is_serverless() ? "ml.m5.large" : deployment.instance_type;
  const auto found = engines::find_framework_image(deployment.document, type, deployment.region, findings, "inference");
  return found ? found->uri : "";
}

void choose_names(Plan& plan) {
  const Deployment& deployment = plan.deployment;
  const std::string repository = container::Reference::of(plan.image).path;
  const std::string base =
      deployment.base_name.value_or(deployment.model_name.value_or(repository.substr(repository.rfind('/') + 1)));
  const std::string generated = job::generated_name(base, now(), plan.id, job::longest_name);
  plan.model_name = deployment.model_name.value_or(generated);
  plan.endpoint_name = deployment.endpoint_name.value_or(generated);
}

std::string arn_of_role(sagemaker::Access& access, const std::string& role, Findings& findings) {
  aws::Session& session = access.session;
  if (role.starts_with("arn:")) return role;
  try {
    return sagemaker::require_role(access, role, findings)["Arn"].text();
  } catch (const aws::CallError& error) {
    if (!error.denied()) throw;
  }
  // Only IAM knows the role's path. Most roles have none.
  return fmt::format("arn:{}:iam::{}:role/{}", catalog::partition_of(session.region()).name, session.identity().account,
                     role);
}

void require_free_names(aws::Session& session, Plan& plan) {
  for (const Resource& resource : resources) {
    const bool is_model = &resource == &model_resource;
    const std::string& name = is_model ? plan.model_name : plan.endpoint_name;
    const auto holder = describe(session, resource, name);
    if (!holder || is_being_deleted(*holder)) continue;
    plan.findings.push_back(
        {.code = "name.taken",
         .key = is_model ? "model_name" : "endpoint_name",
         .message = fmt::format("the {} {} has existed in {} since {}", resource.noun, name, session.region(),
                                format_utc(time_from_seconds((*holder)["CreationTime"].number()))),
         .hint = "choose another name, or delete that one first",
         .service_code = "ValidationException"});
  }
}

bool is_taken(aws::S3& s3, const aws::S3Uri& uri) {
  try {
    return s3.head(uri).has_value();
  } catch (const aws::CallError& error) {
    // S3 denies this to a role that may not list the bucket. The upload replaces nothing in any case.
    if (!error.denied()) throw;
    return false;
  }
}

/// The place that the SDK would use, unless an object lies there already.
aws::S3Uri place_of_archive(aws::S3& s3, const Plan& plan) {
  const Deployment& deployment = plan.deployment;
  const aws::S3Uri bucket{
      .bucket = deployment.default_bucket.value_or(staging::default_bucket(deployment.region, plan.account))};
  const aws::S3Uri root =
      deployment.code_location ? aws::S3Uri::of(*deployment.code_location) : bucket / deployment.default_bucket_prefix;
  const aws::S3Uri usual = root / plan.model_name / "model.tar.gz";
  return is_taken(s3, usual) ? root / plan.model_name / plan.id / "model.tar.gz" : usual;
}

void stop_at_errors(Plan& plan) {
  plan.findings = rules::finish_findings(std::move(plan.findings), plan.deployment.document, {});
  if (has_errors(plan.findings)) throw Error(ErrorKind::input, std::move(plan.findings));
}

}  // namespace

Plan make_plan(Order order, sagemaker::Accesses& accesses) {
  Plan plan{.order = std::move(order), .id = runs::new_id()};
  const Value defaults = sagemaker::read_defaults(plan.findings);
  plan.deployment = decode(plan.order.keys, plan.order.place, defaults, plan.findings);
  check_deployment(plan.deployment, plan.findings);
  plan.image = serving_image(plan.deployment, plan.findings);
  engines::check_image_fit({plan.image, plan.deployment.instance_type}, plan.deployment.document, plan.findings);
  plan.code = job::without_secret_files(scan_code(plan.deployment, plan.order.use_gitignore, plan.findings),
                                        plan.order.secret_files, plan.findings);
  rules::Report of_limits(plan.findings, "sagemaker.limit", Severity::error);
  sagemaker::check_limit("env", static_cast<std::int64_t>(environment_of(plan.deployment).size()),
                         "variables, with the framework's own,", "hosting.environment.count", of_limits);
  stop_at_errors(plan);
  choose_names(plan);

  sagemaker::Access& aws = access_for(plan.deployment, accesses);
  plan.account = aws.session.identity().account;
  plan.role_arn = arn_of_role(aws, plan.deployment.role, plan.findings);
  require_free_names(aws.session, plan);
  stop_at_errors(plan);
  if (needs_repacking(plan)) plan.archive = place_of_archive(aws.s3, plan);
  plan.requests = requests_of(plan, defaults);
  return plan;
}

sagemaker::Access& access_for(const Deployment& deployment, sagemaker::Accesses& accesses) {
  return accesses.at(Value::map({{"region", deployment.region}, {"profile", deployment.profile}}));
}

Value report(const Plan& plan) {
  return Value::map({{"schema", 1},
                     {"run", plan.order.run.empty() ? Value() : Value(plan.order.run)},
                     {"region", plan.deployment.region},
                     {"endpoint_name", plan.endpoint_name},
                     {"model_name", plan.model_name},
                     {"image", plan.image},
                     {"model_data", plan.archive ? Value(plan.archive->text()) : plan.deployment.model_data},
                     {"repacked", plan.archive.has_value()}});
}

}  // namespace sortie::deploy
