#pragma once

#include "job/layers.hpp"

/// Jobs without a job file: `sortie run -- python train.py`, and `sortie run train.py`.
namespace sortie::job {

/// The job of the command line `[JOB] [KEY=VALUE...] [-- WORDS...]`. `leading` is what stands before the `--`.
Origin origin_of(Strings leading, const Strings& words);

/// Also true when such a job is repeated.
bool is_one_off(const Origin& origin);

/// Whether this `source_dir` is a one-off job's folder, which the user never named.
bool is_implied(const Value& source_dir);

}  // namespace sortie::job
