#include "aws/call_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace sortie::aws {
namespace {

using enum Failure::Kind;

struct Wording {
  Failure::Kind kind;
  Cause cause;
  std::string_view code;
  std::string_view hint;
};

constexpr auto wordings = std::to_array<Wording>({
    {refused, Cause::other, "aws.refused", ""},
    {denied, Cause::other, "aws.denied",
     "check the profile in use and what its policy allows; `sortie doctor` shows who you are to AWS"},
    {no_credentials, Cause::credentials, "aws.no-keys",
     "run `aws configure` or `aws sso login`, name a profile with AWS_PROFILE, or set AWS_ACCESS_KEY_ID and "
     "AWS_SECRET_ACCESS_KEY"},
    {expired_credentials, Cause::credentials, "aws.expired-keys",
     "the keys have expired: renew them, for example with `aws sso login`"},
    {bad_credentials, Cause::credentials, "aws.bad-keys",
     "check the keys, that the account has enabled this region, and this machine's clock"},
    {throttled, Cause::transient, "aws.throttled", "try again later, or raise AWS_MAX_ATTEMPTS"},
    {unavailable, Cause::transient, "aws.unavailable", "the fault is the service's: try again later"},
    {no_answer, Cause::transient, "aws.no-answer", "check the network, the region, HTTPS_PROXY and AWS_ENDPOINT_URL"},
});

const Wording& wording_of(const Failure& failure) { return *std::ranges::find(wordings, failure.kind, &Wording::kind); }

Finding finding_of(const Failure& failure, std::string hint) {
  const Wording& wording = wording_of(failure);
  auto message = failure.operation + (failure.endpoint.empty() ? "" : " at " + failure.endpoint) + " failed";
  if (!failure.name.empty()) {
    message += ": " + failure.name;
  } else if (failure.status != 0) {
    message += fmt::format(": HTTP {}", failure.status);
  }
  if (!failure.message.empty()) message += ": " + failure.message;
  return {.code = std::string(wording.code),
          .message = std::move(message),
          .hint = hint.empty() ? std::string(wording.hint) : std::move(hint),
          .service_code = failure.name};
}

}  // namespace

CallError::CallError(Failure failure, std::string hint)
    : Error(ErrorKind::outside, {finding_of(failure, std::move(hint))}, wording_of(failure).cause),
      failure_(std::move(failure)) {}

}  // namespace sortie::aws
