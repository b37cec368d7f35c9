#include "aws/ecr.hpp"

#include <fmt/format.h>

#include <set>

#include "core/base/encoding.hpp"

namespace sortie::aws {

Ecr::Ecr(container::EcrRegistry registry, std::string profile, Progress& progress)
    : registry_(std::move(registry)), profile_(std::move(profile)), progress_(progress) {}

Value Ecr::call(std::string_view operation, Value input) {
  if (!session_) session_ = std::make_unique<Session>(SessionOptions{registry_.region, profile_}, progress_);
  if (!registry_.account.empty() && input.size() > 0) input.set("registryId", registry_.account);
  return session_->call(Service::ecr, operation, input);
}

// One token serves every registry of the region that the user may reach.
const Value& Ecr::authorization() {
  if (authorization_.is_null())
    authorization_ = call("GetAuthorizationToken", Value::map())["authorizationData"].item(0);
  return authorization_;
}

std::string Ecr::own_host() { return replace_all(authorization()["proxyEndpoint"].text(), "https://", ""); }

void Ecr::log_in(const container::ContainerTool& tool, const std::string& host) {
  try {
    const std::string pair = from_base64(authorization()["authorizationToken"].text());
    const auto colon = pair.find(':');
    if (colon == std::string::npos) throw outside_error(Cause::transient, "aws.unavailable", "ECR gave no password");
    tool.log_in(host, pair.substr(0, colon), pair.substr(colon + 1));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    progress_.say(fmt::format("could not log in to {}, going on without: {}", host, error.what()));
  }
  // It lasts 12 hours, and the next login may come after a long build.
  authorization_ = Value();
}

void Ecr::ensure_repository(const std::string& name) {
  try {
    call("DescribeRepositories", Value::map({{"repositoryNames", Value::list({name})}}));
    return;
  } catch (const CallError& error) {
    // One may be allowed to push, and nothing else.
    if (error.denied()) return;
    if (!error.is("RepositoryNotFoundException")) throw;
  }
  try {
    call("CreateRepository", Value::map({{"repositoryName", name}}));
    progress_.say("created the ECR repository " + name);
  } catch (const CallError& error) {
    if (error.denied())
      throw CallError(error.failure(), "allow ecr:CreateRepository, or have the repository " + name + " made");
    // Another launch was faster.
    if (!error.is("RepositoryAlreadyExistsException")) throw;
  }
}

std::optional<std::string> Ecr::digest_of(const std::string& repository, const std::string& tag) {
  try {
    const Value answer = call(
        "DescribeImages",
        Value::map({{"repositoryName", repository}, {"imageIds", Value::list({Value::map({{"imageTag", tag}})})}}));
    const Value& digest = answer["imageDetails"].item(0)["imageDigest"];
    if (digest.is_text()) return digest.text();
  } catch (const CallError& error) {
    if (!error.is("ImageNotFoundException") && !error.is("RepositoryNotFoundException")) throw;
  }
  return std::nullopt;
}

void log_in_for(const Strings& images, const container::ContainerTool& tool, const std::string& profile,
                Progress& progress) {
  std::set<std::string> hosts;
  for (const auto& image : images) hosts.insert(container::Reference::of(image).registry);
  for (const auto& host : hosts) {
    if (const auto registry = container::EcrRegistry::of(host)) Ecr(*registry, profile, progress).log_in(tool, host);
  }
}

}  // namespace sortie::aws
