#include "aws/protocols.hpp"

#include <algorithm>
#include <array>

#include "core/base/encoding.hpp"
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
    {"ExpiredToken", expired_credentials},
    {"ExpiredTokenException", expired_credentials},
    {"RequestExpired", expired_credentials},
    {"TokenRefreshRequired", expired_credentials},
    {"InvalidAccessKeyId", bad_credentials},
    {"InvalidClientTokenId", bad_credentials},
    {"InvalidSignatureException", bad_credentials},
    {"InvalidToken", bad_credentials},
    {"InvalidTokenId", bad_credentials},
    {"RequestTimeTooSkewed", bad_credentials},
    {"SignatureDoesNotMatch", bad_credentials},
    {"UnrecognizedClientException", bad_credentials},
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
    const auto document = parse_xml(body);
    const auto error = document.child("Error") ? document.child("Error") : document.document_element().child("Error");
    if (failure.name.empty()) failure.name = error.child_value("Code");
    if (failure.bucket_region.empty()) failure.bucket_region = error.child_value("Region");
    failure.message = error.child_value("Message");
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
  const auto document = parse_xml(reply.body);
  return !document.document_element() || document.child("Error");
}

/// Leaves become text, elements of `<member>`s lists, and all others maps.
Value value_of(const pugi::xml_node& element) {
  Value value = element.child_value();
  for (const auto child : element.children()) {
    if (child.type() != pugi::node_element) continue;
    if (!value.is_map() && std::string_view(child.name()) == "member") {
      value.push(value_of(child));
    } else {
      value.set(child.name(), value_of(child));
    }
  }
  return value;
}

bool is_too_deep(pugi::xml_node node) {
  constexpr int deepest = 64;
  for (int depth = 0; depth <= deepest; ++depth) node = node.parent();
  return !node.empty();
}

}  // namespace

pugi::xml_document parse_xml(std::string_view text) {
  // An S3 key may be a single space.
  constexpr unsigned options = pugi::parse_cdata | pugi::parse_escapes | pugi::parse_ws_pcdata_single;
  pugi::xml_document document;
  if (!document.load_buffer(text.data(), text.size(), options, pugi::encoding_utf8) || document.find_node(is_too_deep))
    document.reset();
  return document;
}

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
  const auto document = parse_xml(body);
  const auto root = document.child(std::string(operation) + "Response");
  if (!root) return std::nullopt;
  Value result = value_of(root.child(std::string(operation) + "Result"));
  return result.is_text() ? Value::map() : std::move(result);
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
