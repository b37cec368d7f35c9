#pragma once

#include <string>
#include <string_view>

#include "aws/s3.hpp"

namespace sortie::staging {

/// `sagemaker-REGION-ACCOUNT`, as the SageMaker Python SDK names it.
std::string default_bucket(std::string_view region, std::string_view account);

/// Makes the default bucket if it is missing. Anyone can register that name first, so one that the account does not
/// own is an Error (`staging.bucket-not-ours`), now and at each later call through `s3`.
/// Not for a bucket that the user named: that one is simply used.
void ensure_default_bucket(aws::S3& s3, const std::string& account);

}  // namespace sortie::staging
