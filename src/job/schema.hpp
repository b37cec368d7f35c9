#pragma once

#include <span>
#include <string>

#include "job/shape.hpp"

namespace sortie::job {

/// A JSON Schema (draft 2020-12) of job files as they are written, so any value may be a `${...}`.
Value json_schema(const Shape& job);

/// The reference page, in Markdown.
std::string reference_page(std::span<const KeyGroup> groups);

}  // namespace sortie::job
