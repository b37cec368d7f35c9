#include "aws/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>

#include "aws/pace.hpp"
#include "aws/protocols.hpp"
#include "core/base/encoding.hpp"
#include "core/base/environment.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/random.hpp"

namespace sortie::aws {
namespace {

using enum Failure::Kind;
using Fault = HttpReply::Fault;

struct RetryPolicy {
  int attempts;
  Milliseconds first_pause;
};

// Throttling is temporary, so it gets about half a minute. Each timeout has already cost its own wait.
constexpr RetryPolicy when_throttled{12, Milliseconds(50)};
constexpr RetryPolicy when_timed_out{3, Milliseconds(200)};
constexpr RetryPolicy when_broken{5, Milliseconds(200)};
constexpr Milliseconds longest_pause(10'000);
constexpr int default_timeout_seconds = 20;

/// Exponential backoff with jitter: between half and all of a time that doubles.
Milliseconds pause_after(int attempts, Milliseconds first) {
  const double most = std::min(std::ldexp(static_cast<double>(first.count()), attempts - 1),
                               static_cast<double>(longest_pause.count()));
  return Milliseconds(std::lround(most * (1 + random_fraction()) / 2));
}

std::optional<int> positive_setting(const std::string& text, std::string_view name) {
  constexpr int largest = 1'000'000;
  if (text.empty()) return std::nullopt;
  const auto number = parse_integer(text).value_or(0);
  if (number >= 1 && number <= largest) return static_cast<int>(number);
  throw input_error("aws.bad-setting", fmt::format("{} is \"{}\"", name, text), "give a whole number from 1");
}

std::string find_ca_bundle(const Profile& profile) {
  auto path = profile.setting("AWS_CA_BUNDLE", "ca_bundle");
  for (const char* name : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (path.empty()) path = variable(name).value_or("");
  }
  return path;
}

// A dot would break AWS's wildcard certificate.
bool fits_in_host_name(const std::string& bucket) { return is_made_of_alnum(bucket, "-") && bucket == lower(bucket); }

bool never_changes_anything(const Request& request) { return request.method == "GET" || request.method == "HEAD"; }

}  // namespace

/// The attempts at one call.
class Session::Attempts {
 public:
  Attempts(Session& session, const Request& request, const CallOptions& options)
      : session_(session), request_(request), options_(options), outgoing_(session.address(request, options)) {
    if (!options.despite_interrupt) outgoing_.cancelled = [this] { return !guard(throw_if_interrupted); };
    if (request.on_body) {
      outgoing_.on_body = [this](const Headers& headers, std::string_view bytes) {
        streamed_ = true;
        return guard([&] { request_.on_body(headers, bytes); });
      };
    }
  }

  HttpReply run() {
    while (true) {
      if (!options_.despite_interrupt) throw_if_interrupted();
      auto [reply, failure] = send_in_turn();
      if (!failure) return std::move(reply);
      const bool unclear = failure->kind == unavailable || (failure->kind == no_answer && reply.sent);
      maybe_carried_out_ = maybe_carried_out_ || (unclear && !never_changes_anything(request_));
      if (got_fresh_credentials(*failure)) continue;
      const bool may_resend = !streamed_ && !(unclear && options_.at_most_once);
      if (!may_resend || !waited(*failure, reply.fault)) throw error(std::move(*failure), hint_for(reply.fault));
    }
  }

 private:
  std::pair<HttpReply, std::optional<Failure>> send_in_turn() {
    outgoing_.credentials =
        options_.signer ? *options_.signer : with_credentials([&] { return session_.credentials(); });
    std::optional<Pace::Turn> turn;
    // Ctrl-C would end the wait for a turn.
    if (!options_.despite_interrupt) {
      turn.emplace(Pace::of(fmt::format("{} {} {}", outgoing_.origin, outgoing_.signing_region, request_.operation)),
                   options_.at_most_once);
    }
    auto reply = session_.transport().send(outgoing_);
    if (thrown_) std::rethrow_exception(thrown_);
    auto failure = failure_of(request_, reply);
    if (turn) turn->note_answer(failure && failure->kind == throttled);
    return {std::move(reply), std::move(failure)};
  }

  /// Exceptions must not pass through the module.
  template <class Work>
  bool guard(Work work) {
    try {
      work();
    } catch (...) {
      thrown_ = std::current_exception();
    }
    return !thrown_;
  }

  /// Reports a failure to get credentials as this call's failure, without the error name and status of the call to STS.
  template <class Work>
  auto with_credentials(Work work) -> decltype(work()) {
    try {
      return work();
    } catch (const CallError& cause) {
      const auto& inner = cause.failure();
      const auto kind = inner.kind == refused || inner.kind == denied ? no_credentials : inner.kind;
      throw error({.kind = kind, .message = inner.endpoint.empty() ? inner.message : cause.what()},
                  cause.findings().front().hint);
    }
  }

  bool got_fresh_credentials(const Failure& failure) {
    // An answer to HEAD has no body to say that the token has expired.
    const bool may_be_expired = request_.method == "HEAD" && failure.status == 400;
    constexpr int most_renewals = 2;
    if (options_.signer || !(failure.is_about_credentials() || may_be_expired) || ++renewals_ > most_renewals)
      return false;
    return with_credentials([&] { return session_.credentials_.replace(outgoing_.credentials); });
  }

  bool waited(const Failure& failure, Fault fault) {
    const bool is_throttled = failure.kind == throttled;
    if (fault == Fault::certificate || (!is_throttled && failure.kind != unavailable && failure.kind != no_answer))
      return false;
    const auto policy = is_throttled ? when_throttled : fault == Fault::timeout ? when_timed_out : when_broken;
    const int alike = is_throttled ? ++throttles_ : ++breaks_;
    const auto limit = options_.attempts ? options_.attempts : session_.max_attempts_;
    if (limit ? throttles_ + breaks_ >= *limit : alike >= policy.attempts) return false;

    const auto pause = pause_after(alike, policy.first_pause);
    const auto cause = failure.kind == no_answer ? failure.message
                       : failure.name.empty()    ? fmt::format("HTTP {}", failure.status)
                                                 : failure.name;
    session_.progress_.say(fmt::format("{} {}; trying again in {:.2f}s", request_.operation,
                                       is_throttled ? "was throttled" : "failed (" + cause + ")",
                                       std::chrono::duration<double>(pause).count()));
    session_.pause_(pause);
    return true;
  }

  static std::string hint_for(Fault fault) {
    return fault == Fault::certificate
               ? "set AWS_CA_BUNDLE to a PEM file with the authority that this server or your proxy uses"
               : "";
  }

  [[nodiscard]] CallError error(Failure failure, std::string hint) const {
    failure.operation = request_.operation;
    failure.endpoint = outgoing_.origin;
    if (!request_.bucket.empty()) failure.endpoint += outgoing_.target.substr(0, outgoing_.target.find('?'));
    failure.maybe_carried_out = maybe_carried_out_;
    return CallError(std::move(failure), std::move(hint));
  }

  Session& session_;
  const Request& request_;
  const CallOptions& options_;
  HttpRequest outgoing_;
  std::exception_ptr thrown_;
  bool streamed_ = false;
  bool maybe_carried_out_ = false;
  int throttles_ = 0;
  int breaks_ = 0;
  int renewals_ = 0;
};

Session::Session(const SessionOptions& options, Progress& progress)
    : profile_(read_profile(options.profile)),
      region_(find_region(options.region, options.profile).value_or("")),
      ca_bundle_(find_ca_bundle(profile_)),
      timeout_(positive_setting(variable("SORTIE_AWS_TIMEOUT").value_or(""), "SORTIE_AWS_TIMEOUT")
                   .value_or(default_timeout_seconds)),
      max_attempts_(positive_setting(profile_.setting("AWS_MAX_ATTEMPTS", "max_attempts"), "AWS_MAX_ATTEMPTS")),
      transport_(options.transport),
      pause_(options.pause ? options.pause : pause_for),
      progress_(progress),
      credentials_([this, profile = options.profile] { return find_credentials(*this, profile); }) {
  if (!profile_.exists && profile_.name != "default") {
    throw input_error({.code = "aws.no-profile",
                       .key = "profile",
                       .message = fmt::format("there is no AWS profile named {}", profile_.name),
                       .hint = "check `profile` and AWS_PROFILE against ~/.aws/config and ~/.aws/credentials"});
  }
  if (region().empty()) {
    throw input_error({.code = "aws.no-region",
                       .key = "region",
                       .message = "no AWS region is set",
                       .hint = "set `region` in the job, AWS_REGION, or a region in your AWS profile"});
  }
}

HttpRequest Session::address(const Request& request, const CallOptions& options) const {
  for (const auto& [name, value] : request.headers) {
    if (value.find_first_of("\r\n") != std::string::npos)
      throw input_error("aws.bad-header", fmt::format("{} cannot send a line break in {}", request.operation, name));
  }
  auto endpoint = endpoint_of(profile_, request.service, options.region.empty() ? region_ : options.region);
  auto target = request.target;
  if (!request.bucket.empty()) {
    const auto style = profile_["s3.addressing_style"];
    if (fits_in_host_name(request.bucket) && style != "path" && (!endpoint.custom || style == "virtual")) {
      endpoint.origin.insert(endpoint.origin.find("//") + 2, request.bucket + ".");
    } else {
      const bool whole_bucket = target == "/" || target.starts_with("/?");
      target = "/" + url_escape(request.bucket) + target.substr(whole_bucket ? 1 : 0);
    }
  }
  const Seconds silence = options.timeout.value_or(timeout_);
  return {
      .method = request.method,
      .origin = std::move(endpoint.origin),
      .target = endpoint.path + target,
      .headers = request.headers,
      .body = request.body,
      .signing_name = std::string(facts_of(request.service).signing_name),
      .signing_region = std::move(endpoint.signing_region),
      .ca_bundle = ca_bundle_,
      .silence = silence,
      // A transfer may take any time while it moves.
      .deadline = request.service == Service::s3 ? Seconds(0) : 3 * silence,
      .new_connection = options.at_most_once,
  };
}

HttpReply Session::send(const Request& request, const CallOptions& options) {
  return Attempts(*this, request, options).run();
}

Value Session::call(Service service, std::string_view operation, const Value& input, const CallOptions& options) {
  std::string body;
  const auto request = encode(service, operation, input, body);
  const auto reply = send(request, options);
  if (auto answer = decode(service, operation, reply.body)) return std::move(*answer);
  throw CallError({.kind = unavailable,
                   .operation = request.operation,
                   .endpoint = address(request, options).origin,
                   .status = reply.status,
                   .message = "the answer cannot be read",
                   .maybe_carried_out = true},
                  "check that AWS_ENDPOINT_URL and any proxy lead to AWS");
}

Identity Session::identity() {
  const std::scoped_lock lock(identity_mutex_);
  if (!identity_) {
    const auto answer = call(Service::sts, "GetCallerIdentity");
    identity_ = {.account = answer["Account"].text(), .arn = answer["Arn"].text()};
  }
  return *identity_;
}

}  // namespace sortie::aws
