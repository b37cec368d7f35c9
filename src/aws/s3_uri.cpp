#include "aws/s3_uri.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace sortie::aws {

std::optional<S3Uri> S3Uri::parse(std::string_view text) {
  constexpr std::string_view scheme = "s3://";
  if (!text.starts_with(scheme)) return std::nullopt;
  text.remove_prefix(scheme.size());
  const auto bucket = text.substr(0, text.find('/'));
  // Old buckets may have capitals and underscores.
  if (bucket.empty() || bucket.starts_with('.') || !is_made_of_alnum(bucket, "-._")) return std::nullopt;
  return S3Uri{.bucket = std::string(bucket),
               .key = std::string(text.substr(std::min(text.size(), bucket.size() + 1)))};
}

S3Uri S3Uri::of(std::string_view text) {
  if (auto uri = parse(text)) return *uri;
  throw input_error("s3.bad-uri", std::string(text) + " is not an S3 URI", "write s3://BUCKET/KEY");
}

std::string S3Uri::text() const { return "s3://" + bucket + "/" + key; }

S3Uri S3Uri::operator/(std::string_view below) const {
  while (below.starts_with('/')) below.remove_prefix(1);
  return {.bucket = bucket, .key = key + (key.empty() || key.ends_with('/') ? "" : "/") + std::string(below)};
}

}  // namespace sortie::aws
