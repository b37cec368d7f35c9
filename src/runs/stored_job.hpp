#pragma once

#include "prepare/draft.hpp"

/// What a run keeps so that it can be repeated: job.json, and the user's own code as `sources/DIGEST.tar.gz`.
namespace sortie::runs {

/// The content of job.json: the job before its placeholders were filled in, how its numbers and booleans were spelt,
/// the folder that each part's paths start from, and which code it has.
Value stored_job(const prepare::Draft& draft);

/// Keeps the draft's code below a run's folder, unless it is there.
void store_code(const prepare::Draft& draft, const fs::path& folder, Progress& progress);

/// False for a value of a repeated job that an override or a target has replaced.
bool is_as_stored(const Value& value);

/// The job of a job.json, with the code that was stored below `folder`, whatever has been edited since.
prepare::Request request_to_repeat(const Value& stored, const fs::path& folder);

}  // namespace sortie::runs
