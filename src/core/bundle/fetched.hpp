#pragma once

#include <filesystem>

/// Telling fetched results from the code around them. DIR/PART/NAME is marked by the empty folder
/// DIR/.sortie-fetched/PART/NAME, which moves with DIR and which git does not show.
namespace sortie::bundle {

/// Where the marks for the entries of `folder` are, if it has any.
std::filesystem::path fetched_marks_of(const std::filesystem::path& folder);

/// Marks the entries of `folder` that `download` has too, as far as it can.
void mark_as_fetched(const std::filesystem::path& folder, const std::filesystem::path& download);

/// Whether `top`/`path` is marked, or lies in a marked folder below `top`.
bool was_fetched(std::filesystem::path top, const std::filesystem::path& path);

}  // namespace sortie::bundle
