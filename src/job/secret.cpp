#include <fcntl.h>
#include <fmt/format.h>

#include "core/base/encoding.hpp"
#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/config/limits.hpp"
#include "core/config/path.hpp"
#include "job/types.hpp"

namespace sortie::job {
namespace {

/// No error here has a position, since its line would be shown.
std::optional<std::string> secret_in_file(const fs::path& file, const std::string& key) {
  if (std::error_code absent; !fs::exists(file, absent) || fs::is_directory(file)) return std::nullopt;
  std::string text = Descriptor::open(file, O_RDONLY).read_all(config::most_file_bytes + 1);
  if (text.size() > config::most_file_bytes) throw config::limit_error(config::Limit::file_size, {}, key);
  text = normalised_text(std::move(text));
  if (text.contains('\0') || !is_utf8(text)) {
    throw input_error({.code = "secret.not-text",
                       .key = key,
                       .message = file.string() + " is not UTF-8 text: it looks like Windows-1252, or a binary file",
                       .hint = "save it as UTF-8; a variable can hold other bytes only encoded, as in base64"});
  }
  // Editors and `echo` add these; they are never part of a token.
  text.erase(text.find_last_not_of(" \t\n") + 1);
  return text;
}

std::optional<std::string> value_of(const std::string& name, const Secret& secret) {
  if (secret.value) return secret.value;
  if (!secret.file) return variable(secret.env.value_or(name));
  return secret_in_file(secret.file->resolved(), config::child_key("secrets", name));
}

}  // namespace

Type<Named<Secret>> secrets() {
  const auto by_name = converted<Named<Secret>>(texts(), [](const Strings& names) {
    Named<Secret> all;
    for (const auto& name : names) all.emplace_back(name, Secret{});
    return all;
  });
  const auto source = record<Secret>({
      key("env", &Secret::env, text(), "The variable here that holds it; by default the one of the same name."),
      key("file", &Secret::file, path(), "The file here that holds it, in place of `env`."),
      key("kubernetes", &Secret::kubernetes, text(),
          "A Secret in the job's namespace, as `NAME/KEY`, or as `NAME` when the key is the variable's name."),
      key("secrets_manager", &Secret::secrets_manager, text(), "A secret in AWS Secrets Manager: its name or ARN."),
      key("ssm", &Secret::ssm, text(), "A parameter in AWS Systems Manager: its name or ARN."),
      key("optional", &Secret::optional, boolean(), "Whether the job may run without it.").by_default(false),
  });
  return either<Named<Secret>>({by_name, map_of(source)});
}

Named<std::string> read_secrets(const Job& job, Findings& findings) {
  Named<std::string> values;
  for (const auto& [name, secret] : job.secrets) {
    if (secret.kubernetes || secret.is_in_aws()) continue;
    if (auto value = value_of(name, secret)) {
      values.emplace_back(name, std::move(*value));
    } else if (!secret.optional) {
      findings.push_back(
          {.code = "secret.missing",
           .key = config::child_key("secrets", name),
           .message = secret.file ? fmt::format("there is no file {}", secret.file->resolved().string())
                                  : fmt::format("the variable {} is not set, or is empty", secret.env.value_or(name)),
           .hint = "provide it, or mark the secret `optional: true`"});
    }
  }
  return values;
}

}  // namespace sortie::job
