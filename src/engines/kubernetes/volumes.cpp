#include <fmt/format.h>

#include <algorithm>

#include "engines/kubernetes/internal.hpp"
#include "engines/placement.hpp"

namespace sortie::kubernetes {
namespace {

Value config_map(const std::string& name) { return Value::map({{"configMap", Value::map({{"name", name}})}}); }

}  // namespace

std::string key_of_file(std::size_t index) { return fmt::format("file-{}", index); }

Value Volumes::mount(const Value& source, const std::string& stem, const Volume& volume) {
  const Value::Entry& kind = source.entries().front();
  const auto known =
      std::ranges::find(declared_.items(), kind.value, [&](const Value& each) { return each[kind.key]; });
  const bool is_new = known == declared_.items().end() || kind.key == "emptyDir";
  const std::string name = is_new ? fmt::format("{}-{}", stem, declared_.size()) : (*known)["name"].text();
  if (is_new) declared_.push(Value::map({{"name", name}, {kind.key, kind.value}}));

  std::string part = volume.path.value_or("");
  part.erase(0, part.find_first_not_of('/'));
  Value mounted = Value::map({{"name", name}, {"mountPath", volume.mount}});
  if (!part.empty() && part != ".") mounted.set("subPath", part);
  if (volume.read_only) mounted.set("readOnly", true);
  return mounted;
}

Value Volumes::mount(const Volume& volume) {
  if (volume.claim) {
    return mount(Value::map({{"persistentVolumeClaim", Value::map({{"claimName", volume.claim}})}}), "claim", volume);
  }
  if (!volume.host_path) return mount(Value::map({{"emptyDir", Value::map()}}), "empty", volume);
  const Value host = Value::map({{"path", volume.host_path}, {"type", volume.host_path_type.value_or("Directory")}});
  return mount(Value::map({{"hostPath", host}}), "host", volume);
}

Value Volumes::mounts_of(const std::vector<Volume>& volumes) {
  Value mounts = Value::list();
  for (const auto& volume : volumes) mounts.push(mount(volume));
  const auto& files = layout_.settings.files;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const Volume file{.mount = files[index].first, .path = key_of_file(index), .read_only = true};
    mounts.push(mount(config_map(layout_.name() + "-files"), "files", file));
  }
  return mounts;
}

void Volumes::add_runner_mounts(Value& mounts) {
  Value sources = Value::list({config_map(layout_.name() + "-launch")});
  if (layout_.code_route() == CodeRoute::config_map) sources.push(config_map(layout_.name() + "-code"));
  mounts.push(mount(Value::map({{"projected", Value::map({{"sources", sources}})}}), "launch",
                    {.mount = std::string(launch_folder), .read_only = true}));

  const Value annotations =
      Value::map({{"path", "annotations"}, {"fieldRef", Value::map({{"fieldPath", "metadata.annotations"}})}});
  mounts.push(mount(Value::map({{"downwardAPI", Value::map({{"items", Value::list({annotations})}})}}), "pod",
                    {.mount = std::string(pod_facts_folder), .read_only = true}));
  if (layout_.code_route() == CodeRoute::claim) {
    mounts.push(mount({.mount = std::string(stored_code_folder),
                       .claim = layout_.settings.storage->claim,
                       .path = layout_.code_place(),
                       .read_only = true}));
  }
}

void Volumes::add_folders(Value& mounts) {
  const node::Folders& folders = layout_.facts.folders;
  // Empty folders let an image that does not run as root write there.
  const auto add = [&](const std::string& folder, const std::optional<std::string>& place) {
    if (layout_.is_on_a_volume(folder)) return;
    if (place && layout_.on_claim()) {
      mounts.push(mount({.mount = folder, .claim = layout_.settings.storage->claim, .path = place}));
    } else if (layout_.has_runner() || std::ranges::contains(layout_.watched_folders(), folder)) {
      mounts.push(mount({.mount = folder}));
    }
  };
  // Without `source_dir`, mount nothing there: a mount would hide the image's own code.
  if (layout_.job.source_dir || layout_.facts.code.wins_over_image || layout_.copies_image_code())
    add(folders.code, std::nullopt);
  add(folders.input, std::nullopt);
  add(folders.output, std::nullopt);
  if (layout_.on_claim() || !layout_.has_runner()) add(folders.output_data, layout_.results_place() + "/output");
  add(folders.model, layout_.results_place() + "/model");
  add(folders.checkpoints, layout_.checkpoints_place());
  if (const auto place = layout_.clock_place()) add(clock_folder, place);

  for (const auto& [name, folder] : folders.channels) {
    const auto input = std::ranges::find(layout_.job.inputs, name, &Named<Channel>::value_type::first);
    const auto upload = std::ranges::find(layout_.facts.uploads, name, &Named<bundle::Manifest>::value_type::first);
    const bool is_result = input != layout_.job.inputs.end() && input->second.run;
    if (is_result) mounts.push(mount({.mount = folder}));
    const std::string source = is_result ? engines::result_mount(name) : folder;
    if (input != layout_.job.inputs.end() && input->second.claim) {
      mounts.push(mount(
          {.mount = source, .claim = input->second.claim, .path = input->second.location.text, .read_only = true}));
    } else if (upload != layout_.facts.uploads.end() && layout_.on_claim()) {
      mounts.push(mount({.mount = source,
                         .claim = layout_.settings.storage->claim,
                         .path = layout_.input_place(upload->second),
                         .read_only = true}));
    }
  }
}

Value Volumes::mount_of_storage(const std::string& folder) {
  return mount({.mount = folder, .claim = layout_.settings.storage->claim});
}

Value Volumes::mounts_of_node() {
  Value mounts = mounts_of(layout_.settings.volumes);
  const bool has_own_shm = std::ranges::contains(layout_.settings.volumes, "/dev/shm", &Volume::mount);
  if (!has_own_shm) {
    const Value memory = without_blanks(Value::map({{"medium", "Memory"}, {"sizeLimit", layout_.settings.shm_size}}));
    mounts.push(mount(Value::map({{"emptyDir", memory}}), "shm", {.mount = "/dev/shm"}));
  }
  if (layout_.has_runner()) add_runner_mounts(mounts);
  add_folders(mounts);
  return mounts;
}

}  // namespace sortie::kubernetes
