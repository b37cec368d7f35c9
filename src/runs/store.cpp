#include "runs/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/random.hpp"
#include "runs/campaign.hpp"

namespace sortie::runs {
namespace {

Strings all_ids() {
  Strings ids;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(runs_folder(), error)) {
    // Names with a dot first are drafts and our own.
    if (auto id = entry.path().filename().string(); !id.starts_with('.')) ids.push_back(std::move(id));
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw system_error("read", runs_folder().native(), error.value());
  return ids;
}

template <class Predicate>
std::optional<Run> newest(Predicate matches) {
  Findings damaged;
  for (const auto runs = all(damaged); const Run& run : runs | std::views::reverse) {
    if (matches(run)) return run;
  }
  return std::nullopt;
}

std::set<std::string> ids_of_members(const Run& run) {
  std::set<std::string> ids;
  if (!run.is_campaign) return ids;
  for (const auto& member : Campaign::open(run).members) {
    for (const auto& choice : member.choices) ids.insert(choice.id);
  }
  return ids;
}

/// Never an earlier run in place of one that cannot be read: `stop last` would stop the wrong job.
std::optional<Run> last_run() {
  Findings damaged;
  const auto readable = all(damaged);
  const auto found = std::ranges::find_last_if(readable, stands_alone);
  auto last = found.empty() ? std::nullopt : std::optional(found.front());
  if (damaged.empty()) return last;
  auto explained = last ? ids_of_members(*last) : std::set<std::string>();
  for (const Run& run : readable) explained.insert(run.id);
  for (const auto& id : all_ids()) {
    if (!explained.contains(id) && Run::time_of_making(folder_for(id)) > (last ? last->created : Time()))
      return Run::open(folder_for(id));
  }
  return last;
}

/// False when it has gone, as when another Sortie cleans too.
bool move_if_there(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return true;
  if (errno != ENOENT) throw system_error("remove", from.native());
  return false;
}

}  // namespace

std::string new_id() { return random_word(10); }

fs::path folder_for(std::string_view id) { return runs_folder() / id; }

fs::path kept_folder() { return runs_folder() / ".kept"; }

std::vector<Run> all(Findings& findings) {
  std::vector<Run> runs;
  for (const auto& id : all_ids()) {
    try {
      runs.push_back(Run::open(folder_for(id)));
    } catch (const Error& error) {
      if (!fs::exists(folder_for(id))) continue;  // cleaned meanwhile
      findings.push_back(error.findings().front());
      findings.back().severity = Severity::warning;
    }
  }
  std::ranges::sort(runs, {}, [](const Run& run) { return std::tie(run.created, run.id); });
  return runs;
}

bool stands_alone(const Run& run) { return run.campaign.empty() || !fs::exists(folder_for(run.campaign)); }

Run find(std::string_view reference) {
  Strings ids = all_ids();
  std::erase_if(ids, [&](const std::string& id) { return reference.empty() || !id.starts_with(reference); });
  if (std::ranges::contains(ids, reference)) return Run::open(folder_for(reference));
  if (auto run = reference == "last" ? last_run() : newest([&](const Run& each) { return each.name == reference; }))
    return *run;
  if (ids.size() == 1) return Run::open(folder_for(ids.front()));
  if (!ids.empty()) {
    std::ranges::sort(ids);
    const auto count = ids.size();
    ids.resize(std::min<std::size_t>(count, 5));
    throw input_error("run.ambiguous",
                      fmt::format("{} runs start with {}, such as {}", count, reference, join(ids, ", ")),
                      "give more of the id");
  }
  throw input_error("run.unknown",
                    reference == "last" ? "there are no runs yet" : fmt::format("there is no run {}", reference),
                    "`sortie list` shows the runs; for a job that Sortie did not start, add --on");
}

std::optional<Run> find_by_name(std::string_view backend, std::string_view name) {
  return newest([&](const Run& run) { return run.backend == backend && run.name == name; });
}

std::optional<fs::path> remove(const Run& run, const std::optional<std::string>& keep) {
  std::optional<fs::path> kept;
  if (std::error_code absent; keep && fs::directory_iterator(run.folder / *keep, absent) != fs::directory_iterator()) {
    make_folders(kept_folder());
    const fs::path place = kept_folder() / (run.id + "-" + *keep);
    if (move_if_there(run.folder / *keep, place)) kept = place;
  }
  remove_at_once(run.folder);
  return kept;
}

void remove_at_once(const fs::path& path) {
  // With a dot first it counts as an abandoned draft, if we die before it is gone.
  const fs::path hidden = path.parent_path() / (".removing-" + random_word(12));
  if (move_if_there(path, hidden)) remove_tree(hidden);
}

}  // namespace sortie::runs
