#include <aws/auth/auth.h>
#include <aws/auth/credentials.h>
#include <aws/auth/signable.h>
#include <aws/auth/signing.h>
#include <aws/auth/signing_result.h>
#include <aws/cal/hash.h>
#include <aws/common/encoding.h>
#include <aws/http/request_response.h>

#include <array>
#include <memory>

#include "aws/module/module.hpp"

namespace sortie::aws {
namespace {

aws_byte_cursor cursor(std::string_view text) { return aws_byte_cursor_from_array(text.data(), text.size()); }

std::string text_of(aws_byte_cursor bytes) { return {reinterpret_cast<const char*>(bytes.ptr), bytes.len}; }

template <class T, class Release>
auto owned(T* pointer, Release release) {
  return std::unique_ptr<T, Release>(pointer, release);
}

std::string sha256_hex(std::string_view bytes) {
  std::array<std::uint8_t, AWS_SHA256_LEN> digest{};
  auto buffer = aws_byte_buf_from_empty_array(digest.data(), digest.size());
  const auto input = cursor(bytes);
  aws_sha256_compute(aws_default_allocator(), &input, &buffer, 0);
  std::string hex;
  for (const auto byte : digest) {
    hex += "0123456789abcdef"[byte / 16];
    hex += "0123456789abcdef"[byte % 16];
  }
  return hex;
}

/// Empty where the system forbids MD5, as in FIPS mode.
std::string md5_base64(std::string_view bytes) {
  constexpr std::size_t encoded_size = 24;
  std::array<std::uint8_t, AWS_MD5_LEN> digest{};
  std::array<char, encoded_size + 1> text{};
  auto digest_buffer = aws_byte_buf_from_empty_array(digest.data(), digest.size());
  auto text_buffer = aws_byte_buf_from_empty_array(text.data(), text.size());
  const auto input = cursor(bytes);
  const auto raw = aws_byte_cursor_from_array(digest.data(), digest.size());
  if (aws_md5_compute(aws_default_allocator(), &input, &digest_buffer, 0) != 0 ||
      aws_base64_encode(&raw, &text_buffer) != 0)
    return "";
  return {text.data(), encoded_size};
}

Headers read_back(const aws_http_message* message) {
  Headers headers;
  for (std::size_t i = 0; i < aws_http_message_get_header_count(message); ++i) {
    aws_http_header line{};
    aws_http_message_get_header(message, &line, i);
    headers.emplace_back(text_of(line.name), text_of(line.value));
  }
  return headers;
}

struct Outcome {
  aws_http_message* message;
  std::optional<Headers> result;
};

void on_signed(aws_signing_result* signature, int error, void* context) {
  auto& outcome = *static_cast<Outcome*>(context);
  if (error == 0 && aws_apply_signing_result_to_http_request(outcome.message, aws_default_allocator(), signature) == 0)
    outcome.result = read_back(outcome.message);
}

}  // namespace

void start_signing() { aws_auth_library_init(aws_default_allocator()); }

std::optional<Headers> sign(const HttpRequest& request) {
  auto* allocator = aws_default_allocator();
  const auto message = owned(aws_http_message_new_request(allocator), aws_http_message_release);
  aws_http_message_set_request_method(message.get(), cursor(request.method));
  aws_http_message_set_request_path(message.get(), cursor(request.target));
  const auto host = std::string_view(request.origin).substr(request.origin.find("//") + 2);
  aws_http_message_add_header(message.get(), {.name = cursor("host"), .value = cursor(host)});
  for (const auto& [name, value] : request.headers)
    aws_http_message_add_header(message.get(), {.name = cursor(name), .value = cursor(value)});
  const bool is_s3 = request.signing_name == "s3";
  // A bucket with Object Lock takes no body without its digest.
  const bool uploads = is_s3 && request.method == "PUT" && header(request.headers, "x-amz-copy-source").empty();
  if (const std::string md5 = uploads ? md5_base64(request.body) : ""; !md5.empty())
    aws_http_message_add_header(message.get(), {.name = cursor("content-md5"), .value = cursor(md5)});

  const auto& given = request.credentials;
  const auto credentials =
      owned(aws_credentials_new(allocator, cursor(given.id), cursor(given.secret), cursor(given.token), UINT64_MAX),
            aws_credentials_release);
  if (!credentials) return std::nullopt;

  // S3 alone signs its path as it stands, and wants the body's hash in a header.
  const auto body_hash = sha256_hex(request.body);
  aws_signing_config_aws config{.config_type = AWS_SIGNING_CONFIG_AWS};
  config.algorithm = AWS_SIGNING_ALGORITHM_V4;
  config.signature_type = AWS_ST_HTTP_REQUEST_HEADERS;
  config.region = cursor(request.signing_region);
  config.service = cursor(request.signing_name);
  config.flags.use_double_uri_encode = !is_s3;
  config.flags.should_normalize_uri_path = !is_s3;
  config.signed_body_value = cursor(body_hash);
  config.signed_body_header = is_s3 ? AWS_SBHT_X_AMZ_CONTENT_SHA256 : AWS_SBHT_NONE;
  config.credentials = credentials.get();
  aws_date_time_init_now(&config.date);

  // Given credentials rather than a provider, it calls back before it returns.
  Outcome outcome{.message = message.get()};
  const auto signable = owned(aws_signable_new_http_request(allocator, message.get()), aws_signable_destroy);
  aws_sign_request_aws(allocator, signable.get(), reinterpret_cast<aws_signing_config_base*>(&config), on_signed,
                       &outcome);
  return outcome.result;
}

}  // namespace sortie::aws
