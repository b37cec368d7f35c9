#include "runs/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/random.hpp"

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
  if (auto run =
          newest([&](const Run& each) { return reference == "last" ? stands_alone(each) : each.name == reference; }))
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
  if (keep && fs::is_directory(run.folder / *keep) && !fs::is_empty(run.folder / *keep)) {
    kept = kept_folder() / (run.id + "-" + *keep);
    make_folders(kept_folder());
    fs::rename(run.folder / *keep, *kept);
  }
  // Hidden first, so that nobody reads a run that is half gone.
  const fs::path hidden = runs_folder() / (".removing-" + run.id);
  std::error_code error;
  fs::rename(run.folder, hidden, error);
  if (error && error != std::errc::no_such_file_or_directory)
    throw system_error("remove", run.folder.native(), error.value());
  if (!error) remove_tree(hidden);
  return kept;
}

}  // namespace sortie::runs
