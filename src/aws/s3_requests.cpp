#include "aws/s3_requests.hpp"

#include "aws/escape.hpp"

namespace sortie::aws {

Request s3_request(std::string operation, std::string method, const S3Uri& uri, const Named<std::string>& query) {
  return {.service = Service::s3,
          .operation = std::move(operation),
          .method = std::move(method),
          .target = "/" + url_escape(uri.key, "/") + (query.empty() ? "" : "?" + query_string(query)),
          .bucket = uri.bucket};
}

Headers creation_headers(const PutOptions& options) {
  Headers headers;
  if (!options.kms_key.empty()) {
    headers = {{"x-amz-server-side-encryption", "aws:kms"},
               {"x-amz-server-side-encryption-aws-kms-key-id", options.kms_key}};
  } else if (!options.encryption.empty()) {
    headers = {{"x-amz-server-side-encryption", options.encryption}};
  }
  for (const auto& [name, value] : options.metadata) headers.emplace_back("x-amz-meta-" + name, value);
  return headers;
}

void add_condition(Headers& headers, const PutOptions& options) {
  if (options.only_if_absent) headers.emplace_back("if-none-match", "*");
}

Element xml_answer(const Request& request, const HttpReply& reply) {
  if (auto root = parse_xml(reply.body)) return std::move(*root);
  throw CallError({.kind = Failure::Kind::unavailable,
                   .operation = request.operation,
                   .endpoint = "s3://" + request.bucket,
                   .status = reply.status,
                   .message = "the answer cannot be read"});
}

}  // namespace sortie::aws
