#include "aws/credentials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "aws/session.hpp"
#include "core/base/environment.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/time.hpp"
#include "core/base/tool.hpp"
#include "core/config/json.hpp"

namespace sortie::aws {
namespace {

using Source = CredentialRequest::Source;

CallError credentials_error(std::string message, std::string hint = {},
                            Failure::Kind kind = Failure::Kind::no_credentials) {
  return CallError({.kind = kind, .operation = "Loading keys", .message = std::move(message)}, std::move(hint));
}

Credentials credentials_in(const Value& answer) {
  return {.id = answer["AccessKeyId"].text(),
          .secret = answer["SecretAccessKey"].text(),
          .token = answer["SessionToken"].text(),
          .expires = parse_timestamp(answer["Expiration"].text())};
}

Credentials complete(Credentials found, const std::string& source) {
  found = {.id = std::string(trim(found.id)),
           .secret = std::string(trim(found.secret)),
           .token = std::string(trim(found.token)),
           .expires = found.expires};
  if (found.id.empty() || found.secret.empty())
    throw credentials_error(source + " must give both an access key id and its secret");
  return found;
}

bool in_a_container() {
  return variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") || variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

class CredentialSearch {
 public:
  explicit CredentialSearch(Session& session) : session_(session) {}

  Credentials run(const std::string& job_profile) {
    if (const auto command = variable("SORTIE_CREDENTIAL_PROCESS"))
      return from_process(*command, "SORTIE_CREDENTIAL_PROCESS");
    if (job_profile.empty() && variable("AWS_ACCESS_KEY_ID")) return from_environment();
    const auto profile = read_profile(job_profile);
    const auto token_file = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (job_profile.empty() && token_file && profile["role_arn"].empty()) {
      return from_web_identity(variable("AWS_ROLE_ARN").value_or(""), *token_file,
                               variable("AWS_ROLE_SESSION_NAME").value_or(""));
    }
    if (auto found = from_profile(profile)) return *found;
    return in_a_container() ? from_container() : from_instance();
  }

 private:
  static Credentials from_environment() {
    return complete({.id = variable("AWS_ACCESS_KEY_ID").value_or(""),
                     .secret = variable("AWS_SECRET_ACCESS_KEY").value_or(""),
                     .token = variable("AWS_SESSION_TOKEN").value_or("")},
                    "the environment");
  }

  std::optional<Credentials> from_profile(const Profile& profile) {
    // As the source of a role, a profile's own credentials come before its own role.
    const bool has_own = !profile["aws_access_key_id"].empty();
    if (!profile["role_arn"].empty() && (visited_.empty() || !has_own)) return from_role(profile);
    if (!profile["sso_account_id"].empty()) return from_sign_in(Source::sso, profile, "aws sso login");
    if (has_own) {
      return complete({.id = profile["aws_access_key_id"],
                       .secret = profile["aws_secret_access_key"],
                       .token = profile["aws_session_token"]},
                      "the profile " + profile.name);
    }
    if (!profile["login_session"].empty()) return from_sign_in(Source::login, profile, "aws login");
    if (!profile["credential_process"].empty())
      return from_process(profile["credential_process"], "the credential_process of the profile " + profile.name);
    return std::nullopt;
  }

  Credentials from_role(const Profile& profile) {
    if (std::ranges::contains(visited_, profile.name))
      throw credentials_error(
          fmt::format("source_profile goes in a circle: {} -> {}", join(visited_, " -> "), profile.name),
          "give one of these profiles keys of its own");
    visited_.push_back(profile.name);
    if (const auto token_file = profile["web_identity_token_file"]; !token_file.empty())
      return from_web_identity(profile["role_arn"], token_file, profile["role_session_name"]);
    if (!profile["mfa_serial"].empty()) {
      throw credentials_error(
          fmt::format("the profile {} needs an MFA code, which Sortie does not ask for", profile.name),
          "use a second profile with `credential_process = aws configure export-credentials --profile " +
              shell_word(profile.name) + "`");
    }
    auto input =
        Value::map({{"RoleArn", profile["role_arn"]}, {"RoleSessionName", session_name(profile["role_session_name"])}});
    if (const auto id = profile["external_id"]; !id.empty()) input.set("ExternalId", id);
    if (const auto seconds = profile["duration_seconds"]; !seconds.empty()) input.set("DurationSeconds", seconds);
    return from_sts("AssumeRole", input, source_of_role(profile));
  }

  Credentials source_of_role(const Profile& profile) {
    if (const auto name = profile["source_profile"]; !name.empty()) {
      if (auto found = from_profile(read_profile(name))) return *found;
      throw credentials_error(fmt::format("{}, the source_profile of {}, has no keys", name, profile.name));
    }
    const auto source = lower(profile["credential_source"]);
    if (source == "environment") return from_environment();
    if (source == "ecscontainer") return from_container();
    if (source == "ec2instancemetadata") return from_instance();
    throw credentials_error(
        fmt::format("the profile {} has a role_arn but no keys to assume it with", profile.name),
        "set source_profile, or credential_source to Environment, EcsContainer or Ec2InstanceMetadata");
  }

  Credentials from_web_identity(const std::string& role, const std::string& token_file, const std::string& name) {
    if (role.empty())
      throw credentials_error("AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not", "set both or neither");
    const auto token = read_file_if_present(token_file);
    if (!token) throw credentials_error("there is no web identity token at " + token_file, "correct the path");
    return from_sts(
        "AssumeRoleWithWebIdentity",
        Value::map({{"RoleArn", role}, {"RoleSessionName", session_name(name)}, {"WebIdentityToken", trim(*token)}}),
        {});
  }

  static std::string session_name(const std::string& given) {
    return given.empty() ? "sortie-" + format_utc(now(), "%Y%m%dT%H%M%SZ") : given;
  }

  Credentials from_sts(std::string_view operation, const Value& input, const Credentials& signer) {
    return complete(credentials_in(session_.call(Service::sts, operation, input, {.signer = signer})["Credentials"]),
                    std::string(operation));
  }

  // The line is the user's own command, and the Go and C++ SDKs give it to a shell too.
  Credentials from_process(const std::string& command, const std::string& source) {
    const auto result = run_tool(
        {.argv = {"/bin/sh", "-c", command}},
        {.timeout = Seconds(300), .on_errors = [&](std::string_view text) { session_.progress().output(text); }});
    if (result.exit_code != 0)
      throw credentials_error(fmt::format("{} exited with {}: {}", source, result.exit_code, trim(result.err)),
                              "run that command yourself to see why");
    return complete(credentials_in(config::parse_json(result.out).value_or(Value())), source);
  }

  Credentials from_sign_in(Source source, const Profile& profile, std::string_view command) {
    if (auto found = from_sdk(source, profile); !found.id.empty()) return found;
    throw credentials_error(
        fmt::format("the sign-in of the profile {} gave no keys; it may have expired", profile.name),
        fmt::format("run `{} --profile {}`", command, shell_word(profile.name)), Failure::Kind::expired_credentials);
  }

  Credentials from_container() {
    if (auto found = from_sdk(Source::container, session_.profile()); !found.id.empty()) return found;
    throw credentials_error("the container's credentials endpoint gave no keys",
                            "check the task's or pod's role, and the AWS_CONTAINER_* variables");
  }

  Credentials from_instance() {
    if (lower(variable("AWS_EC2_METADATA_DISABLED").value_or("")) != "true") {
      if (auto found = from_sdk(Source::instance, session_.profile()); !found.id.empty()) return found;
    }
    throw credentials_error(fmt::format(
        "found no AWS credentials in the environment, the profile {} or an instance role", session_.profile().name));
  }

  Credentials from_sdk(Source source, const Profile& profile) {
    const auto origin = [&](std::string_view service_id) {
      auto url = custom_endpoint_url(profile, service_id);
      return url.substr(0, url.find_last_not_of('/') + 1);
    };
    return session_.transport().load_credentials({.source = source,
                                                  .profile = profile.name,
                                                  .region = session_.region(),
                                                  .ca_bundle = session_.ca_bundle(),
                                                  .sso_origin = origin("sso"),
                                                  .sso_oidc_origin = origin("sso_oidc")});
  }

  Session& session_;
  Strings visited_;
};

}  // namespace

Credentials find_credentials(Session& session, const std::string& job_profile) {
  return CredentialSearch(session).run(job_profile);
}

void CredentialCache::reload() {
  asked_at_ = now();
  credentials_ = load_();
}

Credentials CredentialCache::current() {
  constexpr Seconds early(300);
  constexpr Seconds between_early_tries(30);
  const std::scoped_lock lock(mutex_);
  const auto time = now();
  if (credentials_.id.empty() || (credentials_.expires && *credentials_.expires <= time)) {
    reload();
  } else if (credentials_.expires && *credentials_.expires - early <= time && asked_at_ + between_early_tries <= time) {
    try {
      reload();
    } catch (const Error& error) {
      // The current credentials still work.
      if (error.kind() == ErrorKind::interrupted) throw;
    }
  }
  return credentials_;
}

bool CredentialCache::replace(const Credentials& refused) {
  const std::scoped_lock lock(mutex_);
  if (credentials_ == refused) reload();
  return credentials_.id != refused.id || credentials_.secret != refused.secret || credentials_.token != refused.token;
}

}  // namespace sortie::aws
