#include "core/base/cache.hpp"

#include <array>
#include <utility>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"

namespace sortie {
namespace {

constexpr std::array section_names{"bundles", "downloads", "git", "prices", "s3", "scripts", "sources"};

bool starts_with_digest(std::string_view name) {
  constexpr std::size_t digest_length = 32;
  return std::min(name.find_first_not_of("0123456789abcdef"), name.size()) == digest_length;
}

}  // namespace

fs::path cache_folder(Cache section) { return cache_folder() / section_names.at(std::to_underlying(section)); }

fs::path make_cache_folder(Cache section) {
  fs::path folder = cache_folder(section);
  make_private_folder(folder);
  return folder;
}

std::vector<fs::path> cache_entries() {
  std::vector<fs::path> entries;
  for (const char* section : section_names) {
    for (const fs::path& entry : entries_of(cache_folder() / section)) {
      if (is_draft(entry) || starts_with_digest(entry.filename().native())) entries.push_back(entry);
    }
  }
  return entries;
}

}  // namespace sortie
