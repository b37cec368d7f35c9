#pragma once

#include "aws/s3.hpp"

namespace sortie::staging {

/// For `rerun --continue`: copies every object below `from` to the same name below `to`, inside S3 and at any size,
/// unless both are one place. A prefix is taken as a folder, so `ck/1` does not take in `ck/10`.
///
/// It changes nothing and throws an input Error when `from` is empty and may not be (`rerun.no-checkpoints`), or when
/// `to` lies within it or holds anything but untouched copies of it (`rerun.checkpoints-in-the-way`).
void copy_checkpoints(aws::S3& s3, const aws::S3Uri& from, const aws::S3Uri& to, bool may_be_empty,
                      const aws::PutOptions& options = {});

}  // namespace sortie::staging
