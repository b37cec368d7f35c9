#pragma once

#include "engines/local/containers.hpp"
#include "engines/local/layout.hpp"
#include "core/base/progress.hpp"
#include "job/rules/facts.hpp"

/// What a local run takes from elsewhere. A job that names nothing in AWS never reaches it.
namespace sortie::local {

/// Asks whether the job's inputs and code are in S3.
void verify_s3(const Job& job, const Facts& facts, Progress& progress, Findings& findings);
/// Downloads them into the run's folder.
void stage_from_s3(const Job& job, const Facts& facts, const Layout& layout, Progress& progress);

/// Pulls the image unless it is here, after logging in if it is in ECR.
void stage_image(const Job& job, const Containers& containers, Progress& progress);

}  // namespace sortie::local
