#include "launch/clean.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <functional>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "launch/members.hpp"
#include "launch/observe.hpp"
#include "runs/store.hpp"

namespace sortie::launch {
namespace {

// What is younger may belong to a launcher that is still at work.
constexpr std::chrono::hours youngest_draft{1};

std::vector<fs::path> entries_before(const fs::path& folder, Time limit) {
  std::vector<fs::path> old;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    struct stat about{};
    if (::lstat(entry.path().c_str(), &about) == 0 && Time(Seconds(about.st_mtime)) <= limit)
      old.push_back(entry.path());
  }
  return old;
}

std::vector<fs::path> leftovers_before(Time limit, bool checkpoints_too) {
  const Time draft_limit = std::min<Time>(limit, now() - youngest_draft);
  const auto is_draft = [](const fs::path& path) {
    return path.filename().native().starts_with('.') && path != runs::kept_folder();
  };
  std::vector<fs::path> found = entries_before(runs_folder(), draft_limit);
  std::erase_if(found, std::not_fn(is_draft));
  for (const auto& cache : entries_before(cache_folder(), Time::max())) {
    // A launcher reads a checkout or unpacked code file by file, long after it has found the folder.
    const auto may_be_in_use = [&](const fs::path& path) {
      std::error_code gone;
      return is_draft(path) || fs::is_directory(path, gone);
    };
    std::ranges::copy_if(entries_before(cache, limit), std::back_inserter(found), std::not_fn(may_be_in_use));
    std::ranges::copy_if(entries_before(cache, draft_limit), std::back_inserter(found), may_be_in_use);
  }
  if (checkpoints_too) found.append_range(entries_before(runs::kept_folder(), limit));
  return found;
}

/// False when another Sortie has cleaned it meanwhile.
bool remove_run(const Run& run, bool checkpoints_too, Backends& backends, std::vector<fs::path>& kept) {
  try {
    if (run.is_campaign) {
      for (const auto& member : Campaign::open(run).members) {
        for (const Run& own : runs_of(member)) remove_run(own, checkpoints_too, backends, kept);
      }
    } else {
      backends.get(run.backend).release(run, checkpoints_too);
    }
    if (auto folder = runs::remove(run, checkpoints_too ? std::nullopt : std::optional("checkpoints")))
      kept.push_back(*folder);
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted || fs::exists(run.folder)) throw;
    return false;
  }
}

}  // namespace

Cleaning plan_cleaning(const CleanRequest& request, Backends& backends, Findings& findings) {
  const bool named = !request.runs.empty();
  const Time limit = named ? Time::max() : now() - request.older_than;
  std::vector<Run> candidates = named ? request.runs : runs::all(findings);
  std::erase_if(candidates,
                [&](const Run& run) { return run.created > limit || (!named && !runs::stands_alone(run)); });
  for (const Run& run : candidates) {
    if (runs::stands_alone(run)) continue;
    throw input_error("run.in-campaign", fmt::format("the run {} is one job of {}", run.id, run.campaign),
                      "clean that run, which takes all its jobs");
  }
  const auto statuses = observe_all(candidates, backends);

  Cleaning cleaning{.checkpoints_too = request.checkpoints_too};
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const Run& run = candidates[index];
    const Status& status = statuses[index];
    if (!fs::exists(run.folder)) continue;
    if (has_ended(status.state) && status.ended.value_or(run.created) <= limit) {
      cleaning.runs.push_back(run);
    } else if (named) {
      throw input_error(
          "run.not-ended", fmt::format("the run {} is {}", run.id, name_of(status.state)),
          status.state == State::unknown ? status.reason : fmt::format("stop it first: `sortie stop {}`", run.id));
    }
  }
  if (!named) cleaning.leftovers = leftovers_before(limit, request.checkpoints_too);
  return cleaning;
}

std::vector<fs::path> clean(Cleaning& cleaning, Backends& backends, Findings& findings) {
  std::vector<fs::path> kept;
  std::vector<Run> removed;
  for (const Run& run : cleaning.runs) {
    try {
      if (remove_run(run, cleaning.checkpoints_too, backends, kept)) removed.push_back(run);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      findings.push_back({.code = error.code(), .message = fmt::format("the run {} stays: {}", run.id, error.what())});
    }
  }
  cleaning.runs = std::move(removed);
  for (const auto& path : cleaning.leftovers) runs::remove_at_once(path);
  return kept;
}

}  // namespace sortie::launch
