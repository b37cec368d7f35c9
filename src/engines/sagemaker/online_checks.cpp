#include <fmt/format.h>

#include <map>

#include "core/base/parallel.hpp"
#include "core/config/path.hpp"
#include "core/container/reference.hpp"
#include "engines/sagemaker/rules.hpp"

namespace sortie::sagemaker {
namespace {

using aws::Service;

void check_role(Access& access, const std::string& arn, Findings& findings) {
  const std::string account = access.session.identity().account;
  if (!arn.contains(":" + account + ":")) {
    findings.push_back({Severity::error, "online.role", "role", "the role is not in your account, " + account,
                        "SageMaker takes only a role of the account that starts the job"});
    return;
  }
  const Value role = require_role(access, arn, findings);
  if (role.is_null()) return;
  if (role["Arn"].text() != arn)
    findings.push_back({Severity::error, "online.role", "role", "the role of this name has another path",
                        "write " + role["Arn"].text()});
  // The policy comes URL-encoded, which leaves letters and dots as they are.
  if (role["AssumeRolePolicyDocument"].text().contains("sagemaker.amazonaws.com")) return;
  findings.push_back({Severity::error, "online.role", "role", "the role does not trust SageMaker",
                      "let the service sagemaker.amazonaws.com assume it"});
}

void check_bucket(Access& access, const std::string& bucket, const std::string& key, bool is_default,
                  Findings& findings) {
  if (is_default) access.s3.expect_owner(bucket, access.session.identity().account);
  const auto region = from_stored<std::optional<std::string>>(
      access.once("HeadBucket " + bucket, [&] { return Value(access.s3.head_bucket(bucket)); }));
  if (!region && is_default)
    findings.push_back({Severity::note, "online.bucket", key, "the first run will create the bucket " + bucket});
  if (!region && !is_default)
    findings.push_back(
        {Severity::error, "online.bucket", key, "there is no bucket " + bucket, "create it, or correct the name"});
  if (!region || region->empty() || *region == access.session.region()) return;
  findings.push_back(
      {Severity::warning, "online.bucket", key,
       fmt::format("the bucket {} is in {}, and the job in {}", bucket, *region, access.session.region()),
       "SageMaker wants its buckets in the job's region"});
}

void check_objects(Access& access, const std::string& uri, const std::string& key, Findings& findings) {
  try {
    const auto has_any = [&] { return Value(!access.s3.list(aws::S3Uri::of(uri), 1).empty()); };
    if (access.once("ListObjects " + uri, has_any).boolean()) return;
  } catch (const aws::CallError& error) {
    if (!error.is("NoSuchBucket")) throw;
  }
  findings.push_back(
      {Severity::error, "online.input", key, "there is nothing at " + uri, "correct the URI, or upload the data"});
}

void check_image(Access& access, const std::string& uri, Findings& findings) {
  const auto reference = container::Reference::of(uri);
  const auto registry = container::EcrRegistry::of(reference.registry);
  if (!registry) {
    findings.push_back(
        {Severity::note, "online.unchecked", "image_uri", "could not check the image: it is not in ECR"});
    return;
  }
  const Value id = reference.digest.empty()
                       ? Value::map({{"imageTag", reference.tag.empty() ? "latest" : reference.tag}})
                       : Value::map({{"imageDigest", reference.digest}});
  try {
    access.ask(
        Service::ecr, "DescribeImages",
        Value::map(
            {{"registryId", registry->account}, {"repositoryName", reference.path}, {"imageIds", Value::list({id})}}),
        registry->region);
  } catch (const aws::CallError& error) {
    if (!error.is("ImageNotFoundException") && !error.is("RepositoryNotFoundException")) throw;
    findings.push_back({Severity::error, "online.image", "image_uri",
                        error.is("ImageNotFoundException") ? "its repository has no such image"
                                                           : "ECR has no repository " + reference.path,
                        "push the image, or correct its name"});
  }
}

/// Checks that the secrets exist, without reading their values.
void check_secret(Access& access, const Secret& secret, const std::string& key, Findings& findings) {
  const std::string id = secret.secrets_manager.value_or(secret.ssm.value_or(""));
  const std::string region = id.starts_with("arn:") ? Value(split(id, ':')).item(3).text() : "";
  try {
    if (secret.secrets_manager)
      access.ask(Service::secretsmanager, "DescribeSecret", Value::map({{"SecretId", id}}), region);
    if (secret.ssm) access.ask(Service::ssm, "GetParameter", Value::map({{"Name", id}}), region);
  } catch (const aws::CallError& error) {
    if (!error.is("ResourceNotFoundException") && !error.is("ParameterNotFound")) throw;
    findings.push_back({Severity::error, "online.secret", key, "AWS has no secret " + id,
                        "create it, or mark the secret `optional: true`"});
  }
}

struct Question {
  std::string subject;
  std::string key;
  std::function<void(const std::string& key, Findings&)> ask;
};

void add_storage_questions(Access& access, const TrainingJobSpec& spec, std::vector<Question>& questions) {
  const Estimator& estimator = spec.estimator;
  const std::string output = aws::S3Uri::of(spec.locations.output).bucket;
  std::map<std::string, std::string> buckets{
      {output, estimator.output_path || !estimator.default_bucket ? "output_path" : "default_bucket"}};
  buckets.emplace(spec.locations.root.bucket, "code_location");
  if (estimator.checkpoint_s3_uri)
    buckets.emplace(aws::S3Uri::of(*estimator.checkpoint_s3_uri).bucket, "checkpoint_s3_uri");
  for (const auto& [bucket, written] : buckets) {
    const bool is_default = spec.locations.own_bucket && bucket == output;
    questions.push_back(
        {"the bucket " + bucket, written, [&access, bucket, is_default](const std::string& key, Findings& found) {
           check_bucket(access, bucket, key, is_default, found);
         }});
  }
  const auto add_objects = [&](const std::string& uri, const std::string& written) {
    questions.push_back({uri, written, [&access, uri](const std::string& key, Findings& found) {
                           check_objects(access, uri, key, found);
                         }});
  };
  if (spec.facts.code.archive_uri) add_objects(*spec.facts.code.archive_uri, "source_dir");
  for (const auto& input : spec.inputs) {
    if (input.channel.location.is_s3()) add_objects(input.channel.location.text, input.key);
  }
}

}  // namespace

void try_to_check(const std::string& subject, const std::string& key, Findings& findings,
                  const std::function<void()>& ask) {
  try {
    ask();
  } catch (const aws::CallError& error) {
    if (error.failure().is_about_credentials()) throw;
    findings.push_back(
        {Severity::note, "online.unchecked", key, fmt::format("could not check {}: {}", subject, error.what())});
  }
}

Value require_role(Access& access, const std::string& role, Findings& findings) {
  const std::string name = role.substr(role.rfind('/') + 1);
  try {
    return access.ask(Service::iam, "GetRole", Value::map({{"RoleName", name}}))["Role"];
  } catch (const aws::CallError& error) {
    if (!error.is("NoSuchEntity")) throw;
    findings.push_back({.code = "online.role",
                        .key = "role",
                        .message = "the account has no role named " + name,
                        .hint = "create it, or correct the name",
                        .service_code = "ValidationException"});
    return {};
  }
}

void check_online(Access& access, const TrainingJobSpec& spec, Findings& findings) {
  aws::Session& session = access.session;
  findings.push_back({Severity::note, "online.identity", "",
                      fmt::format("asking as {} in {}", session.identity().arn, session.region())});
  std::vector<Question> questions{
      {"the role", "role", [&](const std::string&, Findings& found) { check_role(access, spec.role_arn, found); }}};
  add_storage_questions(access, spec, questions);
  if (spec.job.image_uri)
    questions.push_back({"the image", "image_uri",
                         [&](const std::string&, Findings& found) { check_image(access, spec.image, found); }});
  for (const auto& [name, secret] : spec.job.secrets) {
    if (!secret.is_in_aws() || secret.optional) continue;
    questions.push_back({"the secret " + name, config::child_key("secrets", name),
                         [&](const std::string& key, Findings& found) { check_secret(access, secret, key, found); }});
  }
  questions.push_back({"the quotas", spec.job.instance_type ? "instance_type" : "instance_groups",
                       [&](const std::string&, Findings& found) { check_quotas(access, spec, found); }});
  constexpr std::size_t at_once = 8;
  std::vector<Findings> answers(questions.size());
  parallel_for(
      questions.size(),
      [&](std::size_t index) {
        const Question& question = questions[index];
        try_to_check(question.subject, question.key, answers[index],
                     [&] { question.ask(question.key, answers[index]); });
      },
      at_once);
  for (const auto& answer : answers) findings.append_range(answer);
}

}  // namespace sortie::sagemaker
