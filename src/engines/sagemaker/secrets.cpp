#include <fmt/format.h>

#include "core/base/digest.hpp"
#include "core/base/encoding.hpp"
#include "engines/sagemaker/internal.hpp"

namespace sortie::sagemaker {
namespace {

// AmazonSageMakerFullAccess, the stock role's policy, may create and read the secrets whose names start so.
constexpr std::string_view secret_prefix = "AmazonSageMaker-sortie/";

std::string stored_name_of(std::string_view run_id, std::string_view name) {
  return fmt::format("{}{}/{}", secret_prefix, run_id, name);
}

std::string hint_to_allow(std::string_view action) {
  return fmt::format("allow secretsmanager:{} on the secrets {}*", action, secret_prefix);
}

void store_secret(aws::Session& session, const std::string& name, const std::string& value) {
  // The token makes a repeated request harmless.
  Value input = Value::map({{"Name", name}, {"ClientRequestToken", digest_of(name)}});
  input.set(is_utf8(value) ? "SecretString" : "SecretBinary", is_utf8(value) ? value : to_base64(value));
  try {
    session.call(aws::Service::secretsmanager, "CreateSecret", input);
  } catch (const aws::CallError& error) {
    if (error.denied()) throw aws::CallError(error.failure(), hint_to_allow("CreateSecret"));
    // An earlier sending of this run stored it, or removed it a moment ago.
    if (error.is("InvalidRequestException")) throw outside_error(Cause::transient, "aws.unavailable", error.what());
    if (!error.is("ResourceExistsException")) throw;
  }
}

/// For one who may not delete it: another may have.
bool is_gone(aws::Session& session, const std::string& name) {
  try {
    return session
        .call(aws::Service::secretsmanager, "DescribeSecret", Value::map({{"SecretId", name}}),
              {.despite_interrupt = true})
        .contains("DeletedDate");
  } catch (const aws::CallError& error) {
    return error.is("ResourceNotFoundException");
  }
}

/// False when it stays, since the caller may not delete it.
bool remove_secret(aws::Session& session, const std::string& name) {
  const aws::CallOptions options{.despite_interrupt = true};
  // The runs of earlier releases name SSM parameters.
  const bool is_parameter = name.starts_with('/');
  try {
    if (is_parameter) {
      session.call(aws::Service::ssm, "DeleteParameter", Value::map({{"Name", name}}), options);
    } else {
      session.call(aws::Service::secretsmanager, "DeleteSecret",
                   Value::map({{"SecretId", name}, {"ForceDeleteWithoutRecovery", true}}), options);
    }
  } catch (const aws::CallError& error) {
    if (error.denied() && !is_parameter) return is_gone(session, name);
    if (!error.is("ParameterNotFound") && !error.is("ResourceNotFoundException")) throw;
  }
  return true;
}

}  // namespace

Value secret_sources(const TrainingJobSpec& spec) {
  Value sources = Value::map();
  for (const auto& [name, secret] : spec.job.secrets) {
    if (secret.kubernetes) continue;
    const auto id = secret.secrets_manager.value_or(secret.ssm.value_or(stored_name_of(spec.facts.run_id, name)));
    sources.set(
        name,
        Value::map({{"service", secret.ssm ? "ssm" : "secrets_manager"}, {"id", id}, {"optional", secret.optional}}));
  }
  return sources;
}

Strings stored_secrets(const TrainingJobSpec& spec) {
  Strings names;
  for (const auto& [name, secret] : spec.job.secrets) {
    if (!secret.is_in_aws() && !secret.kubernetes) names.push_back(stored_name_of(spec.facts.run_id, name));
  }
  return names;
}

void store_secrets(aws::Session& session, const std::string& run_id, const Named<std::string>& values) {
  for (const auto& [name, value] : values) {
    // The store holds no empty value, so an optional secret that is empty is absent.
    if (!value.empty()) store_secret(session, stored_name_of(run_id, name), value);
  }
}

void remove_secrets(aws::Session& session, const Strings& names, Progress& progress) {
  // The stock policy may neither delete nor overwrite a secret, so trying again later would not help.
  for (const auto& name : names) {
    if (remove_secret(session, name)) continue;
    progress.say(
        fmt::format("AWS still holds the secret {0}, which you may not delete, and any role with "
                    "AmazonSageMakerFullAccess can read\n"
                    "  have an administrator run `aws secretsmanager delete-secret --force-delete-without-recovery "
                    "--region {1} --secret-id {0}`\n"
                    "  for Sortie to do so, at a run's end and on `sortie clean`, {2}",
                    name, session.region(), hint_to_allow("DeleteSecret")));
  }
}

}  // namespace sortie::sagemaker
