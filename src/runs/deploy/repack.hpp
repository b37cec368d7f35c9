#pragma once

#include "runs/deploy/plan.hpp"

/// A framework's server loads its script from `code/` in the model's archive.
namespace sortie::deploy {

/// The file that the server loads from the top of `code/`. Empty without an entry point.
std::string script_name(const Deployment& deployment);

/// Lists what goes under `code/` from this machine, and reports what is missing here.
bundle::Manifest scan_code(const Deployment& deployment, Findings& findings);

/// False for a model in S3 that is served as it lies.
bool needs_repacking(const Plan& plan);

/// The files of the repacked model. Those that had to be fetched lie below `scratch`.
bundle::Manifest gather(aws::S3& s3, const Plan& plan, const std::filesystem::path& scratch);

}  // namespace sortie::deploy
