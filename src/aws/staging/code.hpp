#pragma once

#include <optional>

#include "aws/s3.hpp"
#include "core/bundle/manifest.hpp"

namespace sortie::staging {

enum class Placed { already_there, copied, uploaded };

/// Makes `destination` hold the manifest's `.tar.gz`. Code that this machine has put in that bucket before is copied
/// inside S3, and callers that ask at the same time share one upload. PutObject on `destination` is the only right
/// that it needs: whatever else is denied only costs the saving.
Placed put_bundle(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& destination,
                  const aws::PutOptions& options = {});

/// Puts small files, such as the runner and its `node.json`, in the folder of `neighbour`, all at once.
void put_beside(aws::S3& s3, const aws::S3Uri& neighbour, const Named<std::string>& files,
                const aws::PutOptions& options = {});

/// Where `put_beside` puts a file.
aws::S3Uri beside(const aws::S3Uri& neighbour, std::string_view name);

}  // namespace sortie::staging
