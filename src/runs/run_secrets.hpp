#pragma once

#include "job/mask.hpp"
#include "runs/record/run.hpp"

namespace sortie::runs {

/// Tells the mask of a stored run's secrets. A damaged run has fewer to tell of, and is no error.
void hide_secrets_of(const Run& run, job::Mask& mask);

}  // namespace sortie::runs
