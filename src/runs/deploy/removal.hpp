#pragma once

#include "runs/deploy/record.hpp"

namespace sortie::deploy {

/// The repacked model's S3 metadata holds its deployment's id under this name.
inline constexpr std::string_view owner_metadata = "sortie-deployment";

bool owns_archive(aws::S3& s3, const Record& record);

/// Deletes what the record's deployment created, and nothing else, the endpoint first. Then it forgets the record.
/// Returns `{kind, name}` for each thing deleted.
Value take_down(sagemaker::Access& aws, Record& record);

/// `deploy --delete`. The reference is as for `records_of`.
Value delete_deployment(const std::string& reference, sagemaker::Accesses& accesses);

}  // namespace sortie::deploy
