#include "engines/slurm/holdings.hpp"

namespace sortie::slurm {
namespace {

bool is_present(const fs::path& path) {
  std::error_code counts_as_absent;
  return fs::exists(path, counts_as_absent);
}

bool has_no_workdir(const Value& plan) {
  return plan["engine"]["host"].is_null() && plan["job"]["slurm"]["workdir"].is_null();
}

/// Whether the job ran in the folder of its record. A `slurm.workdir` may name the folder of all records.
bool ran_in_its_record(const Value& plan) {
  const Site site = Site::from(plan["engine"]);
  return has_no_workdir(plan) || (!site.host && is_present(site.folder / "run.json"));
}

/// The folder that goes when this record is cleaned, if any.
std::optional<Site> own_site(const RunRef& run, const Value& plan) {
  const Site site = Site::from(plan["engine"]);
  // Never a folder that is not this run's, whatever the record says.
  if (site.folder.filename() != run.id) return std::nullopt;
  if (ran_in_its_record(plan)) return Site{.folder = run.folder};
  return run.is_copy ? std::nullopt : std::optional(site);
}

}  // namespace

Strings stored_folders(const Value& engine) {
  Strings folders;
  if (engine["stored"]["code"].is_text()) folders.push_back(engine["stored"]["code"].text());
  for (const auto& input : engine["stored"]["inputs"].entries()) folders.push_back(input.value.text());
  return folders;
}

Site site_to_read(const RunRef& run, Site recorded) {
  if (recorded.host || recorded.folder.empty() || is_present(recorded.folder)) return recorded;
  if (has_no_workdir(run.plan())) recorded.folder = run.folder;
  return recorded;
}

std::optional<CheckpointPlace> checkpoints_of(const RunRef& run) {
  const Value engine = run.plan()["engine"];
  const Site site = Site::from(engine);
  const fs::path folder = engine["checkpoints"].text();
  if (folder.empty()) return std::nullopt;
  return site.place_of(folder == site.folder / "checkpoints" ? site_to_read(run, site).folder / "checkpoints" : folder);
}

std::optional<std::string> results_at_stake(const RunRef& run, Logins& logins) {
  const auto site = own_site(run, run.plan());
  if (!site || logins.at(site->host).ask({{"results", site->folder}}).record("file").empty()) return std::nullopt;
  return site->address_of(site->folder);
}

void release(const RunRef& run, bool checkpoints_too, Logins& logins, Progress& progress) {
  const Value plan = run.plan();
  const auto site = own_site(run, plan);
  if (!site) return;
  const bool is_the_record = ran_in_its_record(plan);
  Strings stored = stored_folders(plan["engine"]);
  if (has_no_workdir(plan)) {
    // That store lies in Sortie's home, and is copied with it.
    for (auto& folder : stored)
      folder = run.folder.parent_path().parent_path() / "stored" / fs::path(folder).filename();
  } else if (std::error_code absent;
             is_the_record && !fs::equivalent(Site::from(plan["engine"]).folder, run.folder, absent)) {
    return;  // the store is the original's
  }
  if (is_the_record && stored.empty()) return;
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
