#pragma once

#include <filesystem>

#include "aws/s3.hpp"

namespace sortie::staging {

// Both stream, and write nothing outside `into`, whatever the archive or the keys say.

/// Unpacks a `.tar.gz` object. False when there is no such object.
bool fetch_archive(aws::S3& s3, const aws::S3Uri& archive, const std::filesystem::path& into);

/// Downloads what lies below a prefix, taken as a folder. False when nothing does. `written` gains each file.
bool fetch_prefix(aws::S3& s3, const aws::S3Uri& prefix, const std::filesystem::path& into, Strings* written = nullptr);

}  // namespace sortie::staging
