#include <algorithm>
#include <array>
#include <map>

#include "core/config/json.hpp"
#include "runs/record/group.hpp"
#include "runs/record/store.hpp"

namespace sortie::runs {
namespace {

std::string real_folder(const fs::path& folder) {
  std::error_code gone;
  const fs::path real = fs::canonical(folder, gone);
  if (gone) return folder;
  return folder.has_filename() ? real : real / "";
}

bool may_be_a_project(const fs::path& folder) {
  constexpr std::array signs{".git", "job.json", ".yaml", ".yml"};
  return std::ranges::any_of(entries_of(folder), [&](const fs::path& entry) {
    return std::ranges::contains(signs, entry.filename()) ||
           std::ranges::contains(signs, lower(entry.extension().native()));
  });
}

}  // namespace

Strings project_folders(const Strings& others) {
  Strings folders{fs::current_path()};
  for (const auto& other : others) {
    if (const auto real = real_folder(other); !std::ranges::contains(folders, real)) folders.push_back(real);
  }
  return folders;
}

Strings project_of(const Run& run) try {
  if (!run.project.empty()) return run.project;
  const Value stored =
      run.is_group ? config::parse_json(Group::open(run).members.front().alternatives.front().job).value_or(Value())
                   : run.job();
  if (!stored["base_folders"].is_map()) return {};
  return {real_folder(stored["base_folders"][""].text()),
          real_folder(fs::path(stored["job_file"].text()).remove_filename())};
} catch (const Error& error) {
  if (!is_within(error.code(), "run")) throw;
  return {};
}

std::optional<Run> last_of_this_project(std::span<const Run> runs) {
  const fs::path here = fs::current_path();
  std::map<std::string, const Run*> last_in;
  for (const Run& run : runs) {
    for (const auto& folder : project_of(run)) last_in[folder == here ? (here / "").string() : folder] = &run;
  }
  for (fs::path folder = here;; folder = folder.parent_path()) {
    if (const auto found = last_in.find(folder / ""); found != last_in.end()) return *found->second;
    if (!folder.has_relative_path() || may_be_a_project(folder)) return std::nullopt;
  }
}

}  // namespace sortie::runs
