#include "aws/session.hpp"

#include <fmt/format.h>

#include "aws/caller.hpp"
#include "aws/credential_sources.hpp"

namespace sortie::aws {

struct Session::State {
  State(SessionOptions options, Progress& progress)
      : caller(options, progress),
        keys([this, profile = std::move(options.profile)] { return find_credentials(caller, profile); }) {}

  Caller caller;
  CredentialCache keys;
  std::mutex identity_mutex;
  std::optional<Identity> identity;
};

Session::Session(SessionOptions options, Progress& progress)
    : state_(std::make_unique<State>(std::move(options), progress)) {
  const auto& profile = state_->caller.profile();
  if (!profile.exists && profile.name != "default") {
    throw input_error({.code = "aws.no-profile",
                       .key = "profile",
                       .message = fmt::format("there is no AWS profile named {}", profile.name),
                       .hint = "check `profile` and AWS_PROFILE against ~/.aws/config and ~/.aws/credentials"});
  }
  if (region().empty()) {
    throw input_error({.code = "aws.no-region",
                       .key = "region",
                       .message = "no AWS region is set",
                       .hint = "set `region` in the job, AWS_REGION, or a region in your AWS profile"});
  }
}

Session::~Session() = default;

const std::string& Session::region() const { return state_->caller.region(); }

Progress& Session::progress() const { return state_->caller.progress(); }

Value Session::call(Service service, std::string_view operation, const Value& input, const CallOptions& options) {
  return state_->caller.call(service, operation, input, options, state_->keys);
}

HttpReply Session::send(const Request& request, const CallOptions& options) {
  return state_->caller.send(request, options, state_->keys);
}

Identity Session::identity() {
  const std::scoped_lock lock(state_->identity_mutex);
  if (!state_->identity) {
    const auto answer = call(Service::sts, "GetCallerIdentity");
    state_->identity = {.account = answer["Account"].text(), .arn = answer["Arn"].text()};
  }
  return *state_->identity;
}

Credentials Session::keys() { return state_->keys.current(); }

}  // namespace sortie::aws
