#pragma once

#include "backend/backend.hpp"

namespace sortie::kubernetes {

/// Puts local inputs, and code that is too large for a ConfigMap, into `kubernetes.storage`.
void upload(const Job& job, const Facts& facts, const Plan& plan, Progress& progress);

void fetch_results(const SubmittedRun& job, const fs::path& into, Progress& progress);

}  // namespace sortie::kubernetes
