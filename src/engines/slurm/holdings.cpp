#include <fmt/format.h>

#include "engines/slurm/internal.hpp"

namespace sortie::slurm {
namespace {

bool is_present(const fs::path& path) {
  std::error_code counts_as_absent;
  return fs::exists(path, counts_as_absent);
}

bool has_no_workdir(const Value& plan) {
  return !SavedPlan::of(plan).site.host && plan["job"]["slurm"]["workdir"].is_null();
}

/// Whether the job ran in the folder of its record. A `slurm.workdir` may name the folder of all records.
bool ran_in_its_record(const Value& plan) {
  const Site site = SavedPlan::of(plan).site;
  return has_no_workdir(plan) || (!site.host && is_present(site.folder / "run.json"));
}

/// The folder that goes when this record is cleaned, if any.
std::optional<Site> own_site(const RunRef& run, const Value& plan) {
  const Site site = SavedPlan::of(plan).site;
  // Never remove a folder that is not this run's, whatever the record says.
  if (site.folder.filename() != run.id) return std::nullopt;
  if (ran_in_its_record(plan)) return Site{.folder = run.folder};
  return run.is_copy ? std::nullopt : std::optional(site);
}

}  // namespace

Strings StoredFolders::all() const {
  Strings folders;
  if (code) folders.push_back(*code);
  for (const auto& [channel, folder] : inputs) folders.push_back(folder);
  return folders;
}

Site site_to_read(const RunRef& run, Site recorded) {
  if (recorded.host || recorded.folder.empty() || is_present(recorded.folder)) return recorded;
  if (has_no_workdir(run.plan())) recorded.folder = run.folder;
  return recorded;
}

void require_in_sight(const RunRef& run, Logins& logins) {
  const auto handle = from_stored<JobHandle>(run.handle);
  if (handle.site.host || handle.sent_from.empty()) return;
  const Site site = site_to_read(run, handle.site);
  if (is_present(site.folder) || logins.at(site.host).cluster() == handle.sent_from) return;
  throw outside_error("slurm.elsewhere",
                      fmt::format("the run's folder, {}, is on the cluster {}, and cannot be seen from this machine",
                                  site.folder.string(), handle.sent_from),
                      "use a login node of " + handle.sent_from);
}

std::optional<CheckpointPlace> output_of(const RunRef& run) {
  const Site site = site_to_read(run, SavedPlan::of(run.plan()).site);
  return site.folder.empty() ? std::nullopt : std::optional(site.place_of(site.folder / "output"));
}

std::optional<CheckpointPlace> checkpoints_of(const RunRef& run) {
  const auto saved = SavedPlan::of(run.plan());
  const Site& site = saved.site;
  const fs::path folder = saved.checkpoints;
  if (folder.empty()) return std::nullopt;
  return site.place_of(folder == site.folder / "checkpoints" ? site_to_read(run, site).folder / "checkpoints" : folder);
}

std::optional<std::string> results_at_stake(const RunRef& run, Logins& logins) {
  const auto site = own_site(run, run.plan());
  if (site) require_in_sight(run, logins);
  if (!site || logins.at(site->host).ask({{"results", site->folder}}).record("file").empty()) return std::nullopt;
  return site->address_of(site->folder);
}

void release(const RunRef& run, bool checkpoints_too, Logins& logins, Progress& progress) {
  const Value plan = run.plan();
  const auto site = own_site(run, plan);
  if (!site) return;
  require_in_sight(run, logins);
  const bool is_the_record = ran_in_its_record(plan);
  Strings stored = SavedPlan::of(plan).stored.all();
  if (has_no_workdir(plan)) {
    // That store lies in Sortie's home, and is copied with it.
    for (auto& folder : stored)
      folder = run.folder.parent_path().parent_path() / "stored" / fs::path(folder).filename();
  } else if (std::error_code absent;
             is_the_record && !fs::equivalent(SavedPlan::of(plan).site.folder, run.folder, absent)) {
    return;  // the store is the original's
  }
  if (is_the_record && stored.empty() && !is_present(run.folder / "array")) return;
  Call call{.words = {"release", site->folder,
                      is_the_record     ? "folder"
                      : checkpoints_too ? "nothing"
                                        : "checkpoints"},
            .is_slow = true};
  call.words.append_range(stored);
  const std::string kept = logins.at(site->host).ask(call).record("kept");
  if (!kept.empty()) progress.say("kept the checkpoints in " + site->address_of(kept));
}

}  // namespace sortie::slurm
