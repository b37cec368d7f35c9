#include <fmt/format.h>

#include "aws/staging/upload.hpp"

namespace sortie::staging {
namespace {

constexpr std::string_view name_your_own = "or set output_path and code_location to a bucket of your own";

Error not_ours(const std::string& bucket, const std::string& account) {
  return outside_error(
      "staging.bucket-not-ours",
      fmt::format("the default bucket {} exists, but account {} does not own it or these keys may not use it", bucket,
                  account),
      fmt::format("if it is yours, allow s3:PutObject on it or set default_bucket_prefix; {}", name_your_own));
}

bool is_allowed(const std::function<void()>& call) {
  try {
    call();
    return true;
  } catch (const aws::CallError& error) {
    if (!error.denied()) throw;
    return false;
  }
}

/// Any call that S3 allows proves the owner. A job may upload nothing itself, and still send its results there.
bool exists(aws::S3& s3, const aws::S3Uri& folder, const std::string& account) {
  bool is_there = true;
  if (is_allowed([&] { is_there = s3.head_bucket(folder.bucket).has_value(); }) ||
      is_allowed([&] { s3.list(folder, 1); }) || is_allowed([&] { s3.put(folder / ".sortie-owner-check", ""); }))
    return is_there;
  throw not_ours(folder.bucket, account);
}

}  // namespace

std::string default_bucket(std::string_view region, std::string_view account) {
  return fmt::format("sagemaker-{}-{}", region, account);
}

void ensure_default_bucket(aws::S3& s3, const std::string& account, std::string_view prefix) {
  const auto bucket = default_bucket(s3.session().region(), account);
  s3.expect_owner(bucket, account);
  if (exists(s3, aws::S3Uri{.bucket = bucket} / prefix / "", account)) return;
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
