#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "core/base/platform.hpp"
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

Strings identities_of(const Strings& folders) {
  Strings identities;
  for (const auto& folder : folders) {
    if (const auto identity = folder_identity(folder); !identity.empty())
      identities.push_back(identity + (folder.ends_with('/') ? "/" : ""));
  }
  return identities;
}

std::vector<Run> of_this_project(std::span<const Run> runs) {
  std::map<std::string, std::set<const Run*>> runs_in;
  for (const Run& run : runs) {
    for (const auto& folder : project_of(run)) runs_in[folder].insert(&run);
    for (const auto& identity : run.project_identities) runs_in[identity].insert(&run);
  }
  const fs::path here = fs::current_path();
  std::set<const Run*> own;
  for (fs::path folder = here;; folder = folder.parent_path()) {
    Strings names{folder / ""};
    if (folder == here) names.push_back(here);
    names.append_range(identities_of(names));
    for (const auto& name : names) own.merge(runs_in[name]);
    if (!own.empty() || !folder.has_relative_path() || may_be_a_project(folder)) break;
  }
  return own | std::views::transform([](const Run* run) { return *run; }) | std::ranges::to<std::vector>();
}

}  // namespace sortie::runs
