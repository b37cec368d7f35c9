#include "core/bundle/fetched.hpp"

#include "core/base/files.hpp"

namespace sortie::bundle {

std::filesystem::path fetched_marks_of(const std::filesystem::path& folder) {
  return folder.parent_path() / ".sortie-fetched" / folder.filename();
}

void mark_as_fetched(const std::filesystem::path& folder, const std::filesystem::path& download) {
  std::error_code only_a_larger_bundle;
  for (const auto& entry : entries_of(download))
    std::filesystem::create_directories(fetched_marks_of(folder) / entry.filename(), only_a_larger_bundle);
}

bool was_fetched(std::filesystem::path top, const std::filesystem::path& path) {
  for (const auto& step : path) {
    if (std::error_code absent; std::filesystem::exists(fetched_marks_of(top) / step, absent)) return true;
    top /= step;
  }
  return false;
}

}  // namespace sortie::bundle
