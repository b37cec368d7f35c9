#include "job/rules/rules.hpp"

#include <fmt/format.h>

#include <array>

#include "core/config/path.hpp"
#include "engines/local/internal.hpp"
#include "job/instance_names.hpp"
#include "job/rules/rule.hpp"

namespace sortie::local {
namespace {

using rules::Report;

void containers_have_an_image(const Job& job, const Settings& settings, const Facts&, Report& report) {
  if (settings.container && !job.image_uri)
    report.add({"image_uri", "the nodes are containers, and the job names no image", "set image_uri"});
}

void image_has_containers(const Job& job, const Settings& settings, const Facts&, Report& report) {
  if (settings.container || !job.image_uri) return;
  report.add({"image_uri", "not used: the nodes are processes of this machine's Python",
              "set local.container=true to run them in the image"});
}

void build_has_containers(const Job& job, const Settings& settings, const Facts&, Report& report) {
  if (settings.container || job.image_uri || !job.document.contains("image")) return;
  report.add({"image", "not built: the nodes are processes of this machine's Python",
              "set local.container=true to run them in the image"});
}

void container_settings_have_containers(const Job& job, const Settings& settings, const Facts&, Report& report) {
  for (const char* key : {"engine", "mounts", "shm_size", "run_args"}) {
    if (settings.container || !job.document["local"].contains(key)) continue;
    report.add({config::child_key("local", key), "not used: the nodes are processes",
                "set local.container to true, or leave this key out"});
  }
}

void instance_type_is_this_machine(const Job& job, const Settings&, const Facts&, Report& report) {
  if (job.instance_type && !job::means_this_machine(*job.instance_type))
    report.add({"instance_type", "not used: the nodes run on this machine"});
}

void mounts_are_usable(const Job& job, const Settings& settings, const Facts& facts, Report& report) {
  for (std::size_t index = 0; settings.container && index < settings.mounts.size(); ++index) {
    const Mount mount = mount_from(job.document["local"]["mounts"].item(index));
    const auto key = config::item_key("local.mounts", index);
    if (std::ranges::contains(from_stored<Machine>(facts.engine).missing_mounts, mount.outside))
      report.add({key, "there is no file or folder " + mount.outside, "a path is relative to the file that holds it"});
    if (!mount.inside.starts_with('/'))
      report.add(
          {key, "the path inside the container must be absolute", "write PATH, PATH:/inside or PATH:/inside:ro"});
  }
}

void inputs_are_within_reach(const Job& job, const Settings&, const Facts&, Report& report) {
  for (const auto& [name, channel] : job.inputs) {
    if (channel.is_path() || channel.is_file_system() || channel.location.is_s3()) continue;
    report.add({job::key_of_channel(job, name), "a local run reads its inputs from this machine or from S3",
                fmt::format("give a path, as with inputs.{}=data/ or in a target named local", name)});
  }
}

void nodes_have_their_own_gpus(const Job& job, const Settings&, const Facts& facts, Report& report) {
  const auto gpus = from_stored<Machine>(facts.engine).gpus.size();
  if (gpus == 0 || gpus >= static_cast<std::size_t>(job.instance_count)) return;
  report.add({"instance_count",
              fmt::format("{} nodes will share {}, and NCCL refuses two ranks on one", job.instance_count,
                          counted(gpus, "GPU")),
              "use fewer nodes or the gloo back end, or set local.gpus to []"});
}

void gpus_are_split_by_us(const Job& job, const Settings&, const Facts&, Report& report) {
  if (job.instance_count == 1 || !job.document["environment"].contains("CUDA_VISIBLE_DEVICES")) return;
  report.add({"environment.CUDA_VISIBLE_DEVICES", "this gives every node the same GPUs",
              "list them under local.gpus, which splits them among the nodes"});
}

void proxies_are_within_reach(const Job&, const Settings&, const Facts& facts, Report& report) {
  for (const auto& name : from_stored<Machine>(facts.engine).loopback_proxies) {
    report.add({"local.container", name + " names a proxy on this machine's loopback, which a container cannot reach",
                fmt::format("set environment.{} to an address of this machine that it can, such as 172.17.0.1", name)});
  }
}

void earlier_files_are_here(const Job&, const Settings&, const Facts& facts, Report& report) {
  if (facts.earlier_checkpoints || !facts.earlier_output || facts.earlier_output->store == "local") return;
  report.add({"", "the earlier run's files are at " + facts.earlier_output->path + ", out of this job's reach",
              "fetch them, and leave --continue out"});
}

using LocalRule = rules::Rule<Job, Settings, Facts>;
constexpr std::array rules{
    LocalRule{"local.no-image", Severity::error, containers_have_an_image},
    LocalRule{"local.image-unused", Severity::note, image_has_containers},
    LocalRule{"image.unused", Severity::note, build_has_containers},
    LocalRule{"local.no-container", Severity::warning, container_settings_have_containers},
    LocalRule{"local.instance-type-unused", Severity::note, instance_type_is_this_machine},
    LocalRule{"local.bad-mount", Severity::error, mounts_are_usable},
    LocalRule{"local.not-here", Severity::error, inputs_are_within_reach},
    LocalRule{"local.too-few-gpus", Severity::warning, nodes_have_their_own_gpus},
    LocalRule{"local.same-gpus", Severity::warning, gpus_are_split_by_us},
    LocalRule{"local.proxy-on-loopback", Severity::warning, proxies_are_within_reach},
    LocalRule{"rerun.no-checkpoints", Severity::error, earlier_files_are_here},
};

}  // namespace

void check_rules(const Job& job, const Facts& facts, Findings& findings) {
  rules::apply_rules(rules, findings, job, settings_of(job), facts);
  rules::check_plain_channels(job, findings);
}

}  // namespace sortie::local
