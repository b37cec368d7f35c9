#include "aws/protocols.hpp"

#include <algorithm>
#include <array>

#include "aws/escape.hpp"
#include "aws/xml.hpp"
#include "core/config/json.hpp"

namespace sortie::aws {
namespace {

using enum Failure::Kind;

// AWS tells these by name, whatever the status. SageMaker's ResourceLimitExceeded is a quota, not throttling.
constexpr auto named_kinds = std::to_array<std::pair<std::string_view, Failure::Kind>>({
    {"LimitExceededException", throttled},
    {"PriorRequestNotComplete", throttled},
    {"RequestLimitExceeded", throttled},
    {"RequestThrottled", throttled},
    {"RequestThrottledException", throttled},
    {"SlowDown", throttled},
    {"ThrottledException", throttled},
    {"Throttling", throttled},
    {"ThrottlingException", throttled},
    {"TooManyRequestsException", throttled},
    {"TooManyUpdates", throttled},
    // S3 has not acted on these two: another request for the same object or bucket is under way.
    {"ConditionalRequestConflict", throttled},
    {"OperationAborted", throttled},
    {"ExpiredToken", expired_keys},
    {"ExpiredTokenException", expired_keys},
    {"RequestExpired", expired_keys},
    {"TokenRefreshRequired", expired_keys},
    {"InvalidAccessKeyId", bad_keys},
    {"InvalidClientTokenId", bad_keys},
    {"InvalidSignatureException", bad_keys},
    {"InvalidToken", bad_keys},
    {"InvalidTokenId", bad_keys},
    {"RequestTimeTooSkewed", bad_keys},
    {"SignatureDoesNotMatch", bad_keys},
    {"UnrecognizedClientException", bad_keys},
    {"AccessDenied", denied},
    {"AccessDeniedException", denied},
    {"InternalError", unavailable},
    {"RequestTimeout", unavailable},
    {"RequestTimeoutException", unavailable},
    {"ServiceUnavailable", unavailable},
    {"ServiceUnavailableException", unavailable},
    {"InvalidObjectState", refused},
});

Failure::Kind kind_of(std::string_view name, int status) {
  for (const auto& [known, kind] : named_kinds) {
    if (name == known) return kind;
  }
  if (status == 429) return throttled;
  if (status == 403) return denied;
  return status == 408 || (status >= 500 && status != 501) ? unavailable : refused;
}

void flatten(const std::string& name, const Value& value, Named<std::string>& parameters) {
  if (value.is_map()) {
    for (const auto& entry : value.entries())
      flatten(name.empty() ? entry.key : name + "." + entry.key, entry.value, parameters);
  } else if (value.is_list()) {
    for (std::size_t i = 0; i < value.size(); ++i)
      flatten(name + ".member." + std::to_string(i + 1), value.item(i), parameters);
  } else if (!value.is_null()) {
    parameters.emplace_back(name, value.is_text() ? value.text() : config::to_json(value));
  }
}

/// `aws.protocol#Name:http://docs` is `Name`.
std::string bare_name(std::string_view name) {
  name = name.substr(0, name.find(':'));
  return std::string(name.substr(name.find('#') + 1));
}

// By the look of the body, not by the service's protocol: a proxy or a look-alike may answer in another.
void read_error(const HttpReply& reply, Failure& failure) {
  constexpr std::size_t longest_plain_text = 300;
  failure.name = bare_name(header(reply.headers, "x-amzn-errortype"));
  failure.bucket_region = header(reply.headers, "x-amz-bucket-region");
  const auto body = trim(reply.body);
  if (body.starts_with('<')) {
    const auto root = parse_xml(body).value_or(Element());
    const auto& error = root.name == "Error" ? root : root["Error"];
    if (failure.name.empty()) failure.name = error["Code"].text;
    if (failure.bucket_region.empty()) failure.bucket_region = error["Region"].text;
    failure.message = error["Message"].text;
  } else if (const auto error = config::parse_json(body)) {
    if (failure.name.empty()) failure.name = bare_name((*error)[error->contains("__type") ? "__type" : "code"].text());
    failure.message = (*error)[error->contains("message") ? "message" : "Message"].text();
  } else {
    failure.message = body.substr(0, std::min(body.find('\n'), longest_plain_text));
  }
}

// S3 sends the status of a copy or of CompleteMultipartUpload before it knows the outcome.
bool failed_after_its_status(const Request& request, const HttpReply& reply) {
  const bool is_copy = !header(request.headers, "x-amz-copy-source").empty();
  if (!is_copy && request.operation != "CompleteMultipartUpload") return false;
  const auto root = parse_xml(reply.body);
  return !root || root->name == "Error";
}

}  // namespace

Request encode(Service service, std::string_view operation, const Value& input, std::string& body) {
  const auto& facts = facts_of(service);
  Request request{.service = service, .operation = std::string(operation)};
  if (facts.protocol == Protocol::query) {
    Named<std::string> parameters{{"Action", request.operation}, {"Version", std::string(facts.api)}};
    flatten("", input, parameters);
    body = query_string(parameters);
    request.headers = {{"content-type", "application/x-www-form-urlencoded; charset=utf-8"}};
  } else if (facts.protocol == Protocol::json) {
    body = config::to_json(input);
    request.headers = {{"content-type", "application/x-amz-json-1.1"},
                       {"x-amz-target", std::string(facts.api) + "." + request.operation}};
  } else {
    body = config::to_json(input);
    request.target = std::string(facts.api) + lower(operation);
    request.headers = {{"content-type", "application/json"}};
  }
  request.body = body;
  return request;
}

std::optional<Value> decode(Service service, std::string_view operation, std::string_view body) {
  if (facts_of(service).protocol != Protocol::query) return config::parse_json(trim(body).empty() ? "{}" : body);
  const auto root = parse_xml(body);
  if (!root || root->name != std::string(operation) + "Response") return std::nullopt;
  const auto& result = (*root)[std::string(operation) + "Result"];
  return result.children.empty() ? Value::map() : value_of(result);
}

std::optional<Failure> failure_of(const Request& request, const HttpReply& reply) {
  if (reply.fault != HttpReply::Fault::none)
    return Failure{.kind = no_answer, .operation = request.operation, .message = reply.fault_text};
  const bool good_status = reply.status / 100 == 2;
  if (good_status && !failed_after_its_status(request, reply)) return std::nullopt;
  Failure failure{.operation = request.operation, .status = reply.status};
  read_error(reply, failure);
  failure.kind = kind_of(failure.name, good_status ? 500 : reply.status);
  return failure;
}

}  // namespace sortie::aws
