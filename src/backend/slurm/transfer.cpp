#include "backend/slurm/transfer.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "backend/slurm/shell.hpp"
#include "bundle/pack.hpp"
#include "bundle/unpack.hpp"

namespace sortie::slurm {
namespace {

Strings stored_folders(const Value& engine) {
  Strings folders;
  if (engine["stored"]["code"].is_text()) folders.push_back(engine["stored"]["code"].text());
  for (const auto& input : engine["stored"]["inputs"].entries()) folders.push_back(input.value.text());
  return folders;
}

bundle::Manifest launch_files(const Plan& plan) {
  bundle::Contents contents{.generated = contract::runner_files(plan.node)};
  contents.generated.push_back({"job.sh", plan.sent["script"].text()});
  for (const auto& [name, text] :
       {std::pair{"attempt.sh", attempt_script()}, {"node.sh", node_script()}, {"docker.sh", docker_script()}}) {
    contents.generated.push_back({name, std::string(text)});
  }
  Findings none;
  return bundle::scan(contents, none);
}

/// Returns the stored folders that are not there yet.
Strings prepare(const Run& run, const Plan& plan, Login& login) {
  Strings words{"prepare", plan.engine["folder"].text()};
  for (const auto& folder : plan.engine["folders"].texts()) words.append_range(Strings{"--folder", folder});
  for (const auto& link : plan.engine["links"].entries())
    words.append_range(Strings{"--link", link.value.text(), link.key});
  for (const auto& folder : stored_folders(plan.engine)) words.append_range(Strings{"--use", folder});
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

}  // namespace

void stage(const Run& run, const Facts& facts, const Plan& plan, Login& login, Progress& progress) {
  const fs::path archive = run.folder / "launch" / contract::bundle_name;
  if (!facts.code.manifest.files.empty()) bundle::store(facts.code.manifest, archive, progress);
  Strings lacking = prepare(run, plan, login);
  if (const std::string& code = plan.engine["stored"]["code"].text(); std::erase(lacking, code) > 0) {
    login.upload({"store", code, std::to_string(fs::file_size(archive)), std::string(contract::bundle_name)},
                 run.folder, [&](const Sink& sink) { send_file(archive, sink); });
  }
  for (const auto& [name, manifest] : facts.uploads) {
    const std::string& folder = plan.engine["stored"]["inputs"][name].text();
    if (std::erase(lacking, folder) == 0) continue;
    progress.say(fmt::format("uploading the input {} ({})", name, human_bytes(manifest.bytes)));
    login.upload({"store", folder}, run.folder, [&](const Sink& sink) { bundle::send(manifest, sink, progress); });
  }
}

void fetch_results(const Site& site, const fs::path& into, Login& login, Progress& progress) {
  if (!site.host) {
    for (const char* folder : {"model", "output"}) copy_tree(site.folder / folder, into / folder);
    return;
  }
  const TemporaryFolder scratch(into);
  const fs::path archive = scratch.path() / "results.tar.gz";
  Descriptor file = Descriptor::open(archive, O_WRONLY | O_CREAT);
  login.download({"fetch", site.folder}, [&](std::string_view bytes) { file.write(bytes); });
  file.close();
  Findings skipped;
  bundle::unpack(archive, into, skipped);
  for (const Finding& finding : skipped) progress.say(finding.message);
}

void release(const Run& run, bool checkpoints_too, Logins& logins, Progress& progress) {
  const Value engine = run.plan()["engine"];
  const Site site = Site::from(engine);
  // Never a folder that is not this run's, whatever the record says.
  if (site.folder.filename() != run.id) return;
  const bool is_the_record = !site.host && site.folder == run.folder;
  const Strings stored = stored_folders(engine);
  if (is_the_record && stored.empty()) return;
  Call call{{"release", site.folder, is_the_record ? "folder" : checkpoints_too ? "nothing" : "checkpoints"}};
  call.words.append_range(stored);
  const std::string kept = logins.at(site.host).ask(call).record("kept");
  if (!kept.empty()) progress.say(fmt::format("kept the checkpoints in {}{}", site.host ? *site.host + ":" : "", kept));
}

}  // namespace sortie::slurm
