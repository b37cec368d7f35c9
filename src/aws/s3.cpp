#include "aws/s3.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "aws/protocols.hpp"
#include "core/base/encoding.hpp"
#include "core/catalog/regions.hpp"

namespace sortie::aws {
namespace {

using namespace std::string_view_literals;

std::uint64_t size_in(std::string_view text) { return static_cast<std::uint64_t>(parse_integer(text).value_or(0)); }

Request with_creation_headers(Request request, const PutOptions& options, const std::string& encryption) {
  Headers& headers = request.headers;
  if (!encryption.empty()) headers.emplace_back("x-amz-server-side-encryption", encryption);
  if (!options.kms_key.empty()) headers.emplace_back("x-amz-server-side-encryption-aws-kms-key-id", options.kms_key);
  for (const auto& [name, value] : options.metadata) headers.emplace_back("x-amz-meta-" + name, value);
  return request;
}

}  // namespace

S3::Bucket S3::known(const std::string& bucket) {
  const std::scoped_lock lock(mutex_);
  return buckets_.try_emplace(bucket, Bucket{.region = session_.region()}).first->second;
}

void S3::expect_owner(const std::string& bucket, const std::string& account) {
  known(bucket);
  const std::scoped_lock lock(mutex_);
  buckets_[bucket].owner = account;
}

HttpReply S3::send(Request request, CallOptions options) {
  const auto bucket = known(request.bucket);
  if (!bucket.owner.empty()) request.headers.emplace_back("x-amz-expected-bucket-owner", bucket.owner);
  options.region = bucket.region;
  try {
    return session_.send(request, options);
  } catch (const CallError& error) {
    options.region = error.failure().bucket_region;
    if (options.region == bucket.region || !catalog::is_region_name(options.region)) throw;
    const std::scoped_lock lock(mutex_);
    buckets_[request.bucket].region = options.region;
  }
  return session_.send(request, options);
}

HttpReply S3::start_object(const Request& request, const PutOptions& options, const CallOptions& how) {
  const std::string named = options.kms_key.empty() ? options.encryption : "aws:kms";
  const std::string known_demand = known(request.bucket).encryption;
  if (!named.empty() || !known_demand.empty())
    return send(with_creation_headers(request, options, named.empty() ? known_demand : named), how);
  // No header comes first: `aws:kms` without a key selects aws/s3, and not the bucket's own default key.
  std::optional<CallError> denial;
  for (const char* encryption : {"", "aws:kms", "AES256"}) {
    try {
      HttpReply reply = send(with_creation_headers(request, options, encryption), how);
      const std::scoped_lock lock(mutex_);
      buckets_[request.bucket].encryption = encryption;
      return reply;
    } catch (const CallError& error) {
      // A look-alike of S3 may not know a kind of encryption at all.
      const bool is_no = error.denied() || (denial && (error.failure().status == 400 || error.failure().status == 501));
      if (!is_no || error.failure().maybe_carried_out) throw;
      if (!denial) denial = error;
    }
  }
  throw CallError(*denial);
}

std::optional<std::string> S3::head_bucket(const std::string& bucket) {
  try {
    const auto reply = send(s3_request("HeadBucket", "HEAD", {.bucket = bucket}));
    const auto region = header(reply.headers, "x-amz-bucket-region");
    return region.empty() ? known(bucket).region : std::string(region);
  } catch (const CallError& error) {
    if (error.failure().status == 404) return std::nullopt;
    throw;
  }
}

void S3::create_bucket(const std::string& bucket) {
  auto request = s3_request("CreateBucket", "PUT", {.bucket = bucket});
  const auto body = fmt::format(R"(<CreateBucketConfiguration xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)"
                                "<LocationConstraint>{}</LocationConstraint></CreateBucketConfiguration>",
                                session_.region());
  // S3 rejects us-east-1 as a LocationConstraint.
  if (session_.region() != "us-east-1") request.body = body;
  session_.send(request);
}

std::optional<Object> S3::head(const S3Uri& uri) {
  constexpr std::string_view metadata_prefix = "x-amz-meta-";
  HttpReply reply;
  try {
    reply = send(s3_request("HeadObject", "HEAD", uri));
  } catch (const CallError& error) {
    if (error.failure().status == 404) return std::nullopt;
    throw;
  }
  Object object{.key = uri.key,
                .bytes = size_in(header(reply.headers, "content-length")),
                .etag = std::string(header(reply.headers, "etag"))};
  for (const auto& [name, value] : reply.headers) {
    if (name.starts_with(metadata_prefix)) object.metadata.emplace_back(name.substr(metadata_prefix.size()), value);
  }
  return object;
}

void S3::put(const S3Uri& uri, std::string_view bytes, const PutOptions& options) {
  auto request = s3_request("PutObject", "PUT", uri);
  add_condition(request.headers, options);
  request.body = bytes;
  start_object(request, options);
}

void S3::get(const S3Uri& uri, const Sink& sink) {
  std::uint64_t received = 0;
  std::string etag;
  while (true) {
    const auto start = received;
    auto request = s3_request("GetObject", "GET", uri);
    // If-Match keeps two versions of the object from being joined.
    if (start > 0) request.headers = {{"range", fmt::format("bytes={}-", start)}, {"if-match", etag}};
    bool in_sink = false;
    request.on_body = [&](const Headers& headers, std::string_view bytes) {
      if (received == 0) etag = header(headers, "etag");
      if (start > 0 && received == start &&
          !header(headers, "content-range").starts_with(fmt::format("bytes {}-", start)))
        throw outside_error(
            Cause::transient, "aws.unavailable",
            fmt::format("the download of {} broke, and the server cannot take it up again", uri.text()));
      received += bytes.size();
      in_sink = true;
      sink(bytes);
      in_sink = false;
    };
    try {
      send(std::move(request));
      return;
    } catch (const CallError& error) {
      if (in_sink || error.failure().kind != Failure::Kind::no_answer || received == start || etag.empty()) throw;
      session_.progress().say(
          fmt::format("the download of {} broke after {}; going on from there", uri.text(), human_bytes(received)));
    }
  }
}

std::string S3::read(const S3Uri& uri) {
  std::string content;
  get(uri, [&](std::string_view bytes) { content += bytes; });
  return content;
}

std::vector<Object> S3::list(const S3Uri& prefix, std::size_t most) {
  constexpr std::size_t page_size = 1000;
  std::vector<Object> objects;
  std::string token;
  do {
    Named<std::string> query{{"list-type", "2"}, {"prefix", prefix.key}, {"encoding-type", "url"}};
    if (most - objects.size() < page_size) query.emplace_back("max-keys", std::to_string(most - objects.size()));
    if (!token.empty()) query.emplace_back("continuation-token", token);
    const auto request = s3_request("ListObjectsV2", "GET", {.bucket = prefix.bucket}, query);
    const auto document = xml_answer(request, send(request));
    const auto page = document.document_element();
    const bool escaped = page.child_value("EncodingType") == "url"sv;
    for (const auto item : page.children("Contents")) {
      if (objects.size() == most) break;
      const std::string key = item.child_value("Key");
      objects.push_back({.key = escaped ? percent_decoded(replace_all(key, "+", " ")) : key,
                         .bytes = size_in(item.child_value("Size")),
                         .etag = item.child_value("ETag")});
    }
    token = page.child_value("IsTruncated") == "true"sv ? page.child_value("NextContinuationToken") : "";
  } while (!token.empty() && objects.size() < most);
  return objects;
}

void S3::remove(const S3Uri& uri) {
  // DELETE without a key would be DeleteBucket.
  if (uri.key.empty()) throw input_error("s3.bad-uri", uri.text() + " names no object");
  send(s3_request("DeleteObject", "DELETE", uri));
}

Request s3_request(std::string operation, std::string method, const S3Uri& uri, const Named<std::string>& query) {
  return {.service = Service::s3,
          .operation = std::move(operation),
          .method = std::move(method),
          .target = "/" + url_escape(uri.key, "/") + (query.empty() ? "" : "?" + query_string(query)),
          .bucket = uri.bucket};
}

void add_condition(Headers& headers, const PutOptions& options) {
  if (options.only_if_absent) headers.emplace_back("if-none-match", "*");
}

pugi::xml_document xml_answer(const Request& request, const HttpReply& reply) {
  if (auto document = parse_xml(reply.body); document.document_element()) return document;
  throw CallError({.kind = Failure::Kind::unavailable,
                   .operation = request.operation,
                   .endpoint = "s3://" + request.bucket,
                   .status = reply.status,
                   .message = "the answer cannot be read"});
}

}  // namespace sortie::aws
