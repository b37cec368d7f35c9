#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/bundle/archive.hpp"
#include "engines/slurm/internal.hpp"
#include "engines/slurm/shell.hpp"

namespace sortie::slurm {
namespace {

bundle::Manifest launch_files(const Plan& plan) {
  bundle::Contents contents{.generated = node::runner_files(plan.node)};
  contents.generated.push_back({"job.sh", plan.sent["script"].text()});
  for (const auto& [name, text] : {std::pair{"attempt.sh", attempt_script()},
                                   {"node.sh", node_script()},
                                   {"docker.sh", docker_script()},
                                   {"apptainer.sh", apptainer_script()}}) {
    contents.generated.push_back({name, std::string(text)});
  }
  Findings none;
  return bundle::scan(contents, none);
}

/// Returns the stored folders that are not there yet.
Strings prepare(const RunRef& run, const Plan& plan, const SavedPlan& saved, Login& login) {
  Strings words{"prepare", saved.site.folder};
  for (const auto& folder : saved.folders) words.append_range(Strings{"--folder", folder});
  for (const auto& [link, target] : saved.links) words.append_range(Strings{"--link", target, link});
  for (const auto& folder : saved.stored.all()) words.append_range(Strings{"--use", folder});
  Progress silent;
  const Answer answer =
      login.upload(words, run.folder, [&](const Sink& sink) { bundle::pack(launch_files(plan), sink, silent); });
  Strings lacking;
  for (const auto& [name, folder] : answer.records) lacking.push_back(folder);
  return lacking;
}

void send_file(const fs::path& file, const Sink& sink) {
  const Descriptor source = Descriptor::open(file, O_RDONLY);
  for (std::string piece; !(piece = source.read_all(1 << 20)).empty();) sink(piece);
}

/// Refuses when the job cannot go on from the checkpoints in `from`. Otherwise gives login.sh's finding, which is empty
/// when they must be copied.
std::string compare_checkpoints(const std::string& from, const SavedPlan& saved, Login& login) {
  const Site& site = saved.site;
  const std::string& to = saved.checkpoints;
  std::string finding = login.ask({.words = {"compare", from, to}, .is_slow = true}).record("finding");
  if (finding == "gone") {
    throw input_error("rerun.no-checkpoints", fmt::format("the checkpoints in {} are gone", site.address_of(from)),
                      "leave --continue out to start afresh");
  }
  if (finding == "others" || finding == "inside") {
    throw input_error("rerun.checkpoints-in-the-way",
                      fmt::format("cannot copy the checkpoints in {} to {}, which {}", site.address_of(from), to,
                                  finding == "others" ? "holds others" : "lies inside that folder"),
                      "name an empty folder elsewhere with slurm.checkpoints");
  }
  return finding;
}

/// Whether the earlier run has kept any files.
bool copy_kept_files(const Facts& facts, const Site& site, Login& login) {
  const auto own = site.place_of(site.folder / "output");
  if (!facts.earlier_output || facts.earlier_output->store != own.store) return false;
  const Strings words{"carry", fs::path(facts.earlier_output->path) / node::kept_files,
                      fs::path(own.path) / node::kept_files};
  return login.ask({.words = words, .is_slow = true}).has_record("copied", "yes");
}

/// `words` are those of login.sh's `fetch`.
void download_into(const fs::path& into, const Strings& words, Login& login, Progress& progress) {
  const TemporaryFolder scratch(into);
  const fs::path archive = scratch.path() / "results.tar.gz";
  Descriptor file = Descriptor::open(archive, O_WRONLY | O_CREAT);
  login.download(words, [&](std::string_view bytes) { file.write(bytes); });
  file.close();
  Findings skipped;
  bundle::unpack(archive, into, skipped);
  for (const Finding& finding : skipped) progress.say(finding.message);
}

}  // namespace

void stage(const RunRef& run, const Facts& facts, const Plan& plan, Login& login, Progress& progress) {
  const auto saved = from_stored<SavedPlan>(plan.engine);
  const fs::path archive = run.folder / "launch" / node::bundle_name;
  const auto& earlier = facts.earlier_checkpoints;
  const std::string finding = earlier ? compare_checkpoints(earlier->path, saved, login) : "none";
  if (!facts.code.manifest.files.empty()) {
    bundle::store(facts.code.manifest, archive, progress);
    // The archive may be a hard link to the cache's copy, which later runs use.
    std::error_code has_no_modes;
    fs::permissions(archive, fs::perms::owner_read, has_no_modes);
  }
  Strings lacking = prepare(run, plan, saved, login);
  if (const auto& code = saved.stored.code; code && std::erase(lacking, *code) > 0) {
    login.upload({"store", *code, std::to_string(fs::file_size(archive)), std::string(node::bundle_name)}, run.folder,
                 [&](const Sink& sink) { send_file(archive, sink); });
  }
  for (std::size_t index = 0; index < facts.uploads.size(); ++index) {
    const auto& [name, manifest] = facts.uploads[index];
    const std::string& folder = saved.stored.inputs.at(index).second;
    if (std::erase(lacking, folder) == 0) continue;
    progress.say(fmt::format("uploading the input {} ({})", name, human_bytes(manifest.bytes)));
    login.upload({"store", folder}, run.folder, [&](const Sink& sink) { bundle::send(manifest, sink, progress); });
  }
  if (!copy_kept_files(facts, saved.site, login) && finding == "empty")
    progress.say(
        fmt::format("{} holds no checkpoints, so the job starts afresh", saved.site.address_of(earlier->path)));
  if (!finding.empty()) return;
  progress.say("copying the checkpoints in " + saved.site.address_of(earlier->path));
  login.ask({.words = {"copy", earlier->path, saved.checkpoints}, .is_slow = true});
}

void fetch_results(const Site& site, const fs::path& into, Login& login, Progress& progress) {
  if (!site.host) {
    for (const char* folder : {"model", "output"})
      copy_tree(site.folder / folder, into / folder, site.folder.parent_path());
    return;
  }
  download_into(into, {"fetch", site.folder, "model", "output"}, login, progress);
}

void fetch_checkpoints(const Site& site, const fs::path& folder, const fs::path& into, Login& login,
                       Progress& progress) {
  constexpr int most_tries = 5;
  if (login.ask({{"survey", folder}}).record("kind") != "folder")
    throw input_error("fetch.no-checkpoints", fmt::format("the checkpoints in {} are gone", site.address_of(folder)));
  for (int tries = 1;; ++tries) {
    try {
      return site.host ? download_into(into, {"fetch", folder, "."}, login, progress)
                       : copy_tree(folder, into, site.folder.parent_path());
    } catch (const Error& error) {
      if (tries == most_tries || (error.code() != "slurm.failed" && !is_within(error.code(), "system"))) throw;
    }
    for (const fs::path& partial : entries_of(into)) remove_tree(partial);
  }
}

}  // namespace sortie::slurm
