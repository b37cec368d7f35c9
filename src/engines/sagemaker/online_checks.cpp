#include <fmt/format.h>

#include <map>

#include "core/base/parallel.hpp"
#include "core/config/path.hpp"
#include "core/container/reference.hpp"
#include "engines/sagemaker/rules.hpp"

namespace sortie::sagemaker {
namespace {

using aws::Service;

void check_role(aws::Session& session, const std::string& arn, Findings& findings) {
  const std::string account = session.identity().account;
  if (!arn.contains(":" + account + ":")) {
    findings.push_back({Severity::error, "online.role", "role", "the role is not in your account, " + account,
                        "SageMaker takes only a role of the account that starts the job"});
    return;
  }
  const Value role = require_role(session, arn, findings);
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
  const auto region = access.s3.head_bucket(bucket);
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

void check_objects(aws::S3& s3, const std::string& uri, const std::string& key, Findings& findings) {
  try {
    if (!s3.list(aws::S3Uri::of(uri), 1).empty()) return;
  } catch (const aws::CallError& error) {
    if (!error.is("NoSuchBucket")) throw;
  }
  findings.push_back(
      {Severity::error, "online.input", key, "there is nothing at " + uri, "correct the URI, or upload the data"});
}

void check_image(aws::Session& session, const std::string& uri, Findings& findings) {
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
    session.call(
        Service::ecr, "DescribeImages",
        Value::map(
            {{"registryId", registry->account}, {"repositoryName", reference.path}, {"imageIds", Value::list({id})}}),
        {.region = registry->region});
  } catch (const aws::CallError& error) {
    if (!error.is("ImageNotFoundException") && !error.is("RepositoryNotFoundException")) throw;
    findings.push_back({Severity::error, "online.image", "image_uri",
                        error.is("ImageNotFoundException") ? "its repository has no such image"
                                                           : "ECR has no repository " + reference.path,
                        "push the image, or correct its name"});
  }
}

/// Checks that the secrets exist, without reading their values.
void check_secret(aws::Session& session, const Secret& secret, const std::string& key, Findings& findings) {
  const std::string id = secret.secrets_manager.value_or(secret.ssm.value_or(""));
  const aws::CallOptions options{.region = id.starts_with("arn:") ? Value(split(id, ':')).item(3).text() : ""};
  try {
    if (secret.secrets_manager)
      session.call(Service::secretsmanager, "DescribeSecret", Value::map({{"SecretId", id}}), options);
    if (secret.ssm) session.call(Service::ssm, "GetParameter", Value::map({{"Name", id}}), options);
  } catch (const aws::CallError& error) {
    if (!error.is("ResourceNotFoundException") && !error.is("ParameterNotFound")) throw;
    findings.push_back({Severity::error, "online.secret", key, "AWS has no secret " + id,
                        "create it, or mark the secret `optional: true`"});
  }
}

/// Service Quotas has no look-up by name, and lists a quota that was never changed only among the defaults.
std::map<std::string, double> read_quotas(aws::Session& session, const std::map<std::string, int>& wanted) {
  std::map<std::string, double> quotas;
  for (const char* operation : {"ListServiceQuotas", "ListAWSDefaultServiceQuotas"}) {
    Value input = Value::map({{"ServiceCode", "sagemaker"}, {"MaxResults", 100}});
    while (quotas.size() < wanted.size()) {
      const Value answer = session.call(Service::servicequotas, operation, input);
      for (const Value& quota : answer["Quotas"].items()) {
        if (wanted.contains(quota["QuotaName"].text()))
          quotas.emplace(quota["QuotaName"].text(), quota["Value"].number());
      }
      if (answer["NextToken"].text().empty()) break;
      input.set("NextToken", answer["NextToken"]);
    }
  }
  return quotas;
}

void check_quotas(aws::Session& session, const TrainingJobSpec& spec, const std::string& key, Findings& findings) {
  const Estimator& estimator = spec.estimator;
  std::map<std::string, int> wanted;
  for (const auto& group : estimator.instance_groups.empty()
                               ? std::vector{InstanceGroup{"", spec.instance_type, spec.job.instance_count}}
                               : estimator.instance_groups) {
    wanted[fmt::format("{} for {}training job usage", group.type, estimator.use_spot_instances ? "spot " : "")] +=
        group.count;
    if (estimator.keep_alive_period.value_or(Seconds(0)) > Seconds(0))
      wanted[group.type + " for training warm pool usage"] += group.count;
  }
  const auto quotas = read_quotas(session, wanted);
  for (const auto& [name, count] : wanted) {
    if (const auto quota = quotas.find(name); quota == quotas.end()) {
      findings.push_back({Severity::note, "online.unchecked", key,
                          fmt::format("could not check the quota \"{}\": AWS lists none of that name", name)});
    } else if (quota->second < count) {
      findings.push_back({Severity::error, "online.quota", key,
                          fmt::format("the quota \"{}\" is {}, and the job needs {}", name, quota->second, count),
                          "ask for more in the Service Quotas console, or use another type or region"});
    }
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
                           check_objects(access.s3, uri, key, found);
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

Value require_role(aws::Session& session, const std::string& role, Findings& findings) {
  const std::string name = role.substr(role.rfind('/') + 1);
  try {
    return session.call(Service::iam, "GetRole", Value::map({{"RoleName", name}}))["Role"];
  } catch (const aws::CallError& error) {
    if (!error.is("NoSuchEntity")) throw;
    findings.push_back({Severity::error, "online.role", "role", "the account has no role named " + name,
                        "create it, or correct the name"});
    return {};
  }
}

void check_online(Access& access, const TrainingJobSpec& spec, Findings& findings) {
  aws::Session& session = access.session;
  findings.push_back({Severity::note, "online.identity", "",
                      fmt::format("asking as {} in {}", session.identity().arn, session.region())});
  std::vector<Question> questions{
      {"the role", "role", [&](const std::string&, Findings& found) { check_role(session, spec.role_arn, found); }}};
  add_storage_questions(access, spec, questions);
  if (spec.job.image_uri)
    questions.push_back({"the image", "image_uri",
                         [&](const std::string&, Findings& found) { check_image(session, spec.image, found); }});
  for (const auto& [name, secret] : spec.job.secrets) {
    if (!secret.is_in_aws() || secret.optional) continue;
    questions.push_back({"the secret " + name, config::child_key("secrets", name),
                         [&](const std::string& key, Findings& found) { check_secret(session, secret, key, found); }});
  }
  // Reserved nodes have quotas of their own.
  if (!spec.estimator.training_plan) {
    questions.push_back({"the quota", spec.job.instance_type ? "instance_type" : "instance_groups",
                         [&](const std::string& key, Findings& found) { check_quotas(session, spec, key, found); }});
  }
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
