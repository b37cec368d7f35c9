#pragma once

#include <filesystem>
#include <string>

#include "aws/s3.hpp"
#include "core/bundle/manifest.hpp"

namespace sortie::staging {

/// Lists and digests a local input whole: a folder's content, or a file under its own name. Findings name `key`.
bundle::Manifest scan_input(const std::filesystem::path& path, const std::string& key, Findings& findings);

/// `ROOT/sortie-inputs/DIGEST/`: the prefix that holds the input's files. Pure, so `plan` can show it.
aws::S3Uri input_uri(const aws::S3Uri& root, const bundle::Manifest& manifest);

/// Uploads those files that `input_uri` lacks, so an input goes up once and a broken upload is taken up again.
/// A file that has changed since the scan is an Error, and is not stored.
void put_input(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& root,
               const aws::PutOptions& options = {});

/// Uploads every file below a prefix of the user's choice, over what is there.
void put_files(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& prefix,
               const aws::PutOptions& options = {});

}  // namespace sortie::staging
