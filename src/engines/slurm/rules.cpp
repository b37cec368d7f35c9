#include "job/rules/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/catalog/instances.hpp"
#include "core/config/path.hpp"
#include "engines/slurm/internal.hpp"
#include "engines/slurm/resources.hpp"
#include "engines/slurm/time_limit.hpp"
#include "job/rules/rule.hpp"

namespace sortie::slurm {
namespace {

using rules::Report;

/// Options of sbatch that would break the run, and what to write in their place.
constexpr std::array<std::pair<std::string_view, std::string_view>, 17> reserved_options{{
    {"job-name", "set job_name"},
    {"nodes", "set instance_count"},
    {"time", "set slurm.time"},
    {"chdir", "set slurm.workdir"},
    {"output", "the logs lie below slurm.workdir"},
    {"error", "set slurm.split_stderr"},
    {"open-mode", "the logs keep every attempt"},
    {"requeue", "set slurm.requeue"},
    {"no-requeue", "set slurm.requeue"},
    {"export", "use environment and secrets"},
    {"export-file", "use environment and secrets"},
    {"array", "use a sweep"},
    {"wrap", "set command"},
    {"wait", "`sortie run` waits by itself"},
    {"quiet", "Sortie needs sbatch's answer"},
    {"parsable", "`sortie run --json` prints the run"},
    {"test-only", "use `sortie check --online`"},
}};

bool has_line_break(std::string_view text) { return text.find_first_of("\r\n") != std::string_view::npos; }

void options_are_the_users_to_give(const Launch& launch, const Facts&, Report& report) {
  for (const auto& [key, name, value] : launch.settings.options) {
    const auto* reserved =
        std::ranges::find(reserved_options, name, &std::pair<std::string_view, std::string_view>::first);
    if (reserved != reserved_options.end())
      report.add({key, fmt::format("Sortie decides --{} itself", name), std::string(reserved->second)});
  }
}

void options_are_well_formed(const Launch& launch, const Facts&, Report& report) {
  Strings seen;
  for (const auto& [key, name, value] : launch.settings.options) {
    if (name.size() < 2 || name.starts_with('-') || !is_made_of_alnum(name, "-")) {
      report.add({key, "this is not the long name of an option", "write it as in `mail-type: END`"});
    } else if (std::ranges::contains(seen, name)) {
      report.add({key, fmt::format("--{} is given twice", name), "keep one of them"});
    }
    seen.push_back(name);
  }
}

void directives_are_single_lines(const Launch& launch, const Facts&, Report& report) {
  Named<std::string> texts{{"job_name", launch.name},
                           {"slurm.workdir", launch.site.folder},
                           {"slurm.gpus_per_node", launch.settings.gpus_per_node.value_or("")}};
  for (const auto& option : launch.settings.options) texts.emplace_back(option.key, option.value.text());
  for (const auto& [key, text] : texts) {
    if (has_line_break(text))
      report.add({key, "an #SBATCH line cannot hold a line break", "write the value on one line"});
  }
}

void time_is_a_limit(const Launch& launch, const Facts&, Report& report) {
  if (!launch.settings.time || parse_time_limit(*launch.settings.time)) return;
  report.add({"slurm.time", *launch.settings.time + " is not a time limit",
              "write 4h, 04:00:00 or 2-00:00:00; a bare number is minutes"});
}

void attempt_has_room_for_the_grace(const Launch& launch, const Facts&, Report& report) {
  const auto limit = launch.settings.time.and_then(parse_time_limit);
  if (!limit) return;
  const Seconds half = Seconds(std::chrono::ceil<std::chrono::minutes>(*limit)) / 2;
  if (launch.job.stop_grace + time_to_requeue <= half) return;
  report.add({"slurm.time",
              fmt::format("the script is signalled no earlier than halfway, so it may not get all of stop_grace ({})",
                          human(launch.job.stop_grace)),
              "raise slurm.time, or lower stop_grace"});
}

void host_is_a_name(const Launch& launch, const Facts&, Report& report) {
  const auto& host = launch.settings.host;
  if (!host || (!host->empty() && !host->starts_with('-') && is_made_of_alnum(*host, "._-@:/[]%+"))) return;
  report.add({"slurm.host", "this is not a destination for ssh",
              "write HOST or USER@HOST, and put other settings in ~/.ssh/config"});
}

void containers_have_an_image(const Launch& launch, const Facts&, Report& report) {
  if (launch.settings.container == Container::none || launch.job.image_uri) return;
  report.add({"image_uri", "the nodes are containers, and the job names no image", "set image_uri"});
}

void image_has_containers(const Launch& launch, const Facts&, Report& report) {
  if (launch.settings.container != Container::none || !launch.job.image_uri) return;
  report.add({"image_uri", "not used: the script runs in the nodes' own environment",
              "set slurm.container to pyxis, apptainer or docker to run it in the image"});
}

void container_settings_have_containers(const Launch& launch, const Facts&, Report& report) {
  const Settings& settings = launch.settings;
  if (!settings.mounts.empty() && settings.container == Container::none)
    report.add({"slurm.mounts", "not used: the nodes are not containers", "set image_uri, or leave this key out"});
  if (!settings.docker_args.empty() && settings.container != Container::docker)
    report.add({"slurm.docker_args", "not used: the nodes are not Docker containers",
                "set slurm.container to docker, or leave this key out"});
  if (!settings.apptainer_args.empty() && settings.container != Container::apptainer)
    report.add({"slurm.apptainer_args", "not used: the nodes are not Apptainer containers",
                "set slurm.container to apptainer, or leave this key out"});
}

void mounts_are_usable(const Launch& launch, const Facts&, Report& report) {
  const auto& mounts = launch.mounts;
  const std::size_t ours = mounts.empty() ? 0 : mounts.size() - launch.settings.mounts.size();
  bool reported_ours = false;
  for (std::size_t index = 0; index < mounts.size(); ++index) {
    const auto key = index < ours ? "slurm.container" : config::item_key("slurm.mounts", index - ours);
    if (!mounts[index].inside.starts_with('/'))
      report.add(
          {key, "the path inside the container must be absolute", "write PATH, PATH:/inside or PATH:/inside:ro"});
    if (launch.settings.container == Container::docker ||
        (mounts[index].outside + mounts[index].inside).find_first_of(",:") == std::string::npos)
      continue;
    if (index < ours && std::exchange(reported_ours, true)) continue;
    report.add({key,
                fmt::format("{} cannot mount a path with a comma or a colon: {}", name_of(*launch.settings.container),
                            mounts[index].outside),
                "choose another folder, or a link to it"});
  }
}

void all_can_reach_the_cluster(const Launch& launch, const Facts& facts, Report& report) {
  for (const auto& [name, channel] : launch.job.inputs) {
    if (channel.is_path() || channel.is_file_system()) continue;
    report.add({job::key_of_channel(launch.job, name), "a job on Slurm reads its inputs from files",
                "give an absolute path on the cluster, or a relative one to upload"});
  }
  if (facts.code.archive_uri)
    report.add({"source_dir", "a job on Slurm takes its code from this machine", "give a folder"});
}

void inputs_are_on_the_cluster(const Launch& launch, const Facts& facts, Report& report) {
  for (const auto& [name, channel] : launch.job.inputs) {
    if (!std::ranges::contains(from_stored<Survey>(facts.engine).missing_inputs, name)) continue;
    report.add(
        {job::key_of_channel(launch.job, name),
         fmt::format("{} has no {}", launch.site.host.value_or("this machine"), channel.location.resolved().string()),
         "an absolute path is used in place, so the nodes must have it; a relative one is uploaded"});
  }
}

void gpus_are_asked_for(const Launch& launch, const Facts&, Report& report) {
  const Settings& settings = launch.settings;
  const auto* instance = catalog::find_instance(launch.job.instance_type.value_or(""));
  const auto gives_gpus = [](const Settings::Option& option) {
    return option.name == "exclusive" || option.name == "gres" || option.name.starts_with("gpus");
  };
  if (instance == nullptr || instance->gpus == 0 || settings.gpus_per_node ||
      std::ranges::any_of(settings.options, gives_gpus))
    return;
  report.add({"instance_type", "Slurm does not choose nodes by type, and the job asks it for no GPUs",
              fmt::format("set slurm.gpus_per_node={}, or slurm.exclusive=true", instance->gpus)});
}

void script_gets_all_gpus(const Launch& launch, const Facts&, Report& report) {
  const Settings& settings = launch.settings;
  const auto tasks = tasks_per_node(settings, launch.job.instance_count);
  const auto gpus = gpus_per_node(settings, launch.job.instance_count);
  const auto cpus = std::clamp<std::int64_t>(parse_integer(settings.option("cpus-per-task")).value_or(0), 0, 1'000'000);
  for (const auto& [key, name, value] : settings.options) {
    const bool is_per_task = name == "gpus-per-task" || (name == "tres-per-task" && value.text().contains("gpu"));
    const bool binds = (name == "gpu-bind" || name == "tres-bind") && !value.text().ends_with("none") &&
                       !value.text().ends_with("closest");
    if ((!is_per_task || tasks <= 1) && !binds && name != "ntasks-per-gpu") continue;
    report.add(
        {key, "each node is one task, in which all its ranks run, and it would see only some of the node's GPUs",
         fmt::format("ask for a node's share in place of a task's: slurm.gpus_per_node{} and slurm.cpus_per_task{}",
                     gpus > 0 ? fmt::format("={}", gpus) : "", cpus > 0 ? fmt::format("={}", cpus * tasks) : "")});
  }
}

void earlier_files_are_within_reach(const Launch& launch, const Facts& facts, Report& report) {
  const auto& earlier = facts.earlier_output;
  if (facts.earlier_checkpoints || !earlier || earlier->store == launch.site.place_of("/").store) return;
  report.add({"", fmt::format("the earlier run's files are at {}, which the cluster cannot reach", earlier->path),
              "fetch them, and leave --continue out"});
}

using SlurmRule = rules::Rule<Launch, Facts>;
constexpr std::array rules{
    SlurmRule{"slurm.reserved-option", Severity::error, options_are_the_users_to_give},
    SlurmRule{"slurm.bad-option", Severity::error, options_are_well_formed},
    SlurmRule{"slurm.line-break", Severity::error, directives_are_single_lines},
    SlurmRule{"slurm.bad-time", Severity::error, time_is_a_limit},
    SlurmRule{"slurm.grace-too-long", Severity::warning, attempt_has_room_for_the_grace},
    SlurmRule{"slurm.bad-host", Severity::error, host_is_a_name},
    SlurmRule{"slurm.no-image", Severity::error, containers_have_an_image},
    SlurmRule{"slurm.image-unused", Severity::note, image_has_containers},
    SlurmRule{"slurm.no-container", Severity::warning, container_settings_have_containers},
    SlurmRule{"slurm.bad-mount", Severity::error, mounts_are_usable},
    SlurmRule{"slurm.not-a-path", Severity::error, all_can_reach_the_cluster},
    SlurmRule{"slurm.input-unseen", Severity::warning, inputs_are_on_the_cluster},
    SlurmRule{"slurm.no-gpus", Severity::note, gpus_are_asked_for},
    SlurmRule{"slurm.gpus-per-task", Severity::error, script_gets_all_gpus},
    SlurmRule{"rerun.no-checkpoints", Severity::error, earlier_files_are_within_reach},
};

}  // namespace

void check_rules(const Launch& launch, const Facts& facts, Findings& findings) {
  rules::apply_rules(rules, findings, launch, facts);
  rules::check_plain_channels(launch.job, findings);
}

}  // namespace sortie::slurm
