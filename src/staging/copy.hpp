#pragma once

#include <cstddef>

#include "aws/s3.hpp"

namespace sortie::staging {

// Both take a prefix as a folder, with or without its last slash: `ck/1` does not take in `ck/10`.

/// Copies every object below `from` to the same name below `to`, inside S3 and at any size. Returns how many.
std::size_t copy_prefix(aws::S3& s3, const aws::S3Uri& from, const aws::S3Uri& to, const aws::PutOptions& options = {});

/// `copy_prefix` for `rerun --continue`, which copies nothing when both are one place. It changes nothing and throws an
/// input Error when `from` is empty (`rerun.no-checkpoints`), or when `to` lies within it or holds anything but
/// untouched copies of it (`rerun.checkpoints-in-the-way`).
void copy_checkpoints(aws::S3& s3, const aws::S3Uri& from, const aws::S3Uri& to, const aws::PutOptions& options = {});

}  // namespace sortie::staging
