#include <fmt/format.h>

#include "engines/sagemaker/internal.hpp"

namespace sortie::sagemaker {
namespace {

std::string parameter_for(std::string_view run_id, std::string_view name) {
  return fmt::format("/sortie/{}/{}", run_id, name);
}

}  // namespace

Value secret_sources(const TrainingJobSpec& spec) {
  Value sources = Value::map();
  for (const auto& [name, secret] : spec.job.secrets) {
    if (secret.kubernetes) continue;
    const std::string id = secret.secrets_manager.value_or(secret.ssm.value_or(parameter_for(spec.facts.run_id, name)));
    sources.set(name, Value::map({{"service", secret.secrets_manager ? "secrets_manager" : "ssm"},
                                  {"id", id},
                                  {"optional", secret.optional}}));
  }
  return sources;
}

Strings secret_parameters(const TrainingJobSpec& spec) {
  Strings parameters;
  for (const auto& [name, secret] : spec.job.secrets) {
    if (!secret.is_in_aws() && !secret.kubernetes) parameters.push_back(parameter_for(spec.facts.run_id, name));
  }
  return parameters;
}

void store_secrets(aws::Session& session, const std::string& run_id, const Named<std::string>& values) {
  for (const auto& [name, value] : values) {
    // SSM holds no empty value, so an optional secret that is empty is absent.
    if (value.empty()) continue;
    session.call(
        aws::Service::ssm, "PutParameter",
        Value::map(
            {{"Name", parameter_for(run_id, name)}, {"Value", value}, {"Type", "SecureString"}, {"Overwrite", true}}));
  }
}

void remove_secrets(aws::Session& session, const Strings& parameters) {
  for (const auto& parameter : parameters) {
    try {
      session.call(aws::Service::ssm, "DeleteParameter", Value::map({{"Name", parameter}}),
                   {.despite_interrupt = true});
    } catch (const aws::CallError& error) {
      if (!error.is("ParameterNotFound")) throw;
    }
  }
}

}  // namespace sortie::sagemaker
