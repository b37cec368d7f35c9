#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "aws/s3.hpp"
#include "core/bundle/manifest.hpp"

namespace sortie::staging {

/// `sagemaker-REGION-ACCOUNT`, as the SageMaker Python SDK names it.
std::string default_bucket(std::string_view region, std::string_view account);

/// Makes the default bucket if it is missing. Anyone can register that name first, so one that the account does not
/// own is an Error (`staging.bucket-not-ours`), now and at each later call through `s3`.
/// The right to put objects below `prefix` is enough. Not for a bucket that the user named: that one is simply used.
void ensure_default_bucket(aws::S3& s3, const std::string& account, std::string_view prefix = {});

enum class Placed { already_there, copied, uploaded };

/// Makes `destination` hold the manifest's `.tar.gz`. Code that this machine has put in that bucket before is copied
/// inside S3, and callers that ask at the same time share one upload. PutObject on `destination` is the only
/// permission needed: without the others it just uploads again.
Placed put_bundle(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& destination,
                  const aws::PutOptions& options = {});

/// Puts small files, such as the runner and its `node.json`, in the folder of `neighbour`, all at once.
void put_beside(aws::S3& s3, const aws::S3Uri& neighbour, const Named<std::string>& files,
                const aws::PutOptions& options = {});

/// Where `put_beside` puts a file.
aws::S3Uri beside(const aws::S3Uri& neighbour, std::string_view name);

/// Lists and digests a local input whole: a folder's content, or a file under its own name. Findings name `key`.
bundle::Manifest scan_input(const std::filesystem::path& path, const std::string& key, Findings& findings);

/// `ROOT/sortie-inputs/DIGEST/`: the prefix that holds the input's files. Pure, so `plan` can show it.
aws::S3Uri input_uri(const aws::S3Uri& root, const bundle::Manifest& manifest);

/// Uploads those files that `input_uri` lacks, so an input goes up once and an interrupted upload resumes.
/// A file that has changed since the scan is an Error, and is not stored.
void put_input(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& root,
               const aws::PutOptions& options = {});

/// Uploads every file below a prefix of the user's choice, over what is there.
void put_files(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& prefix,
               const aws::PutOptions& options = {});

/// For `rerun --continue`: copies every object below `from` to the same name below `to`, inside S3 and at any size,
/// unless both are one place. A prefix is taken as a folder, so `ck/1` does not take in `ck/10`.
///
/// It changes nothing and throws an input Error when `from` is empty and may not be (`rerun.no-checkpoints`), or when
/// `to` lies within it or holds anything but untouched copies of it (`rerun.checkpoints-in-the-way`).
void copy_checkpoints(aws::S3& s3, const aws::S3Uri& from, const aws::S3Uri& to, bool may_be_empty,
                      const aws::PutOptions& options = {});

}  // namespace sortie::staging
