#pragma once

#include <span>
#include <vector>

#include "job/job.hpp"
#include "job/shape.hpp"

namespace sortie::job {

/// The keys of `Job`, and those that shape the file itself (`targets`, `vars`).
std::vector<KeyGroup> common_keys(const Strings& engine_names);

/// One record of all the groups' keys.
Shape shape_of(std::vector<KeyGroup> groups);

/// Checks a resolved document against the whole job's shape, and reads it. A key with a mistake reads as absent.
Job decode(Value document, const Shape& shape, Findings& findings);

/// Brings the members up to date after valid changes to `job.document`, such as filled placeholders.
void update_members(Job& job);

/// Reports the keys that the job's engine does not honour.
void report_foreign_keys(const Job& job, const Shape& shape, Findings& findings);

}  // namespace sortie::job
