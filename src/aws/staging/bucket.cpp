#include <fmt/format.h>

#include "aws/staging/upload.hpp"

namespace sortie::staging {
namespace {

constexpr std::string_view name_your_own = "or set output_path and code_location to a bucket of your own";

Error not_ours(const std::string& bucket, const std::string& account) {
  return outside_error(
      "staging.bucket-not-ours",
      fmt::format("the default bucket {} exists, but account {} does not own it or these keys may not list it", bucket,
                  account),
      fmt::format("if it is yours, allow s3:ListBucket on it; {}", name_your_own));
}

bool exists(aws::S3& s3, const std::string& bucket, const std::string& account) {
  try {
    return s3.head_bucket(bucket).has_value();
  } catch (const aws::CallError& error) {
    if (error.denied()) throw not_ours(bucket, account);
    throw;
  }
}

}  // namespace

std::string default_bucket(std::string_view region, std::string_view account) {
  return fmt::format("sagemaker-{}-{}", region, account);
}

void ensure_default_bucket(aws::S3& s3, const std::string& account) {
  const auto bucket = default_bucket(s3.session().region(), account);
  s3.expect_owner(bucket, account);
  if (exists(s3, bucket, account)) return;
  try {
    s3.create_bucket(bucket);
    s3.session().progress().say("created the bucket " + bucket);
  } catch (const aws::CallError& error) {
    if (error.is("BucketAlreadyExists")) throw not_ours(bucket, account);
    if (error.denied()) throw aws::CallError(error.failure(), fmt::format("allow s3:CreateBucket, {}", name_your_own));
    // Another launch was faster.
    if (!error.is("BucketAlreadyOwnedByYou")) throw;
  }
}

}  // namespace sortie::staging
