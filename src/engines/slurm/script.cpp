#include "engines/slurm/script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/container/reference.hpp"
#include "engines/slurm/resources.hpp"

namespace sortie::slurm {
namespace {

using Lines = std::vector<Strings>;

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char character : text) {
    if (special.contains(character)) result += '\\';
    result += character;
  }
  return result;
}

/// sbatch reads its lines with rules of its own: quotes, backslashes and `#`, and no way to hold a line break.
std::string directive(const std::string& option) {
  const std::string line = replace_all(replace_all(option, "\n", " "), "\r", " ");
  const auto equals = line.find('=');
  if (equals == std::string::npos || line.find_first_of(" \t\"'\\#") == std::string::npos)
    return "#SBATCH " + line + "\n";
  return fmt::format("#SBATCH {}=\"{}\"\n", line.substr(0, equals), escaped(line.substr(equals + 1), "\"\\"));
}

/// One word for bash, in which the run's folder reads `$run`.
std::string word(const std::string& text, const std::string& folder = "") {
  constexpr std::string_view special = "\"\\$`";
  const bool names_folder = !folder.empty() && text.contains(folder);
  if (!names_folder && !text.empty() && is_made_of_alnum(text, "_-+=/.:%@")) return text;
  std::string inner = escaped(text, special);
  if (names_folder) inner = replace_all(inner, escaped(folder, special), "${run}");
  return '"' + inner + '"';
}

/// The node's variables that the runner does not set.
Named<std::string> default_variables(const Launch& launch) {
  Named<std::string> variables = launch.node.env;
  std::erase_if(variables,
                [&](const auto& each) { return launch.node.runner_config["environment"].contains(each.first); });
  return variables;
}

/// The variables of the task that win over the image's own.
Strings passed_variables(const Launch& launch) {
  Strings names;
  for (const auto& [name, secret] : launch.job.secrets) names.push_back(name);
  for (const auto& [name, text] : default_variables(launch)) names.push_back(name);
  return names;
}

/// Before 4.0, enroot knows a registry only by the `#` after it, and a digest only in the place of a tag.
std::string enroot_name(const std::string& uri) {
  const auto reference = container::Reference::of(uri);
  const bool is_dockers_form =
      reference.is_valid() && (reference.digest.empty() || reference.digest.starts_with("sha256:"));
  if (uri.starts_with('.') || uri.starts_with('/') || !is_dockers_form) return uri;
  const bool is_hub = reference.registry.empty() || reference.registry == "docker.io";
  const std::string& version = reference.digest.empty() ? reference.tag : reference.digest;
  return (is_hub ? "" : reference.registry + "#") + reference.path + (version.empty() ? "" : ":" + version);
}

std::string colon_form(const engines::Mount& mount) {
  return fmt::format("{}:{}{}", mount.outside, mount.inside, mount.read_only ? ":ro" : "");
}

Lines pyxis_lines(const Launch& launch) {
  Strings mounts;
  for (const auto& mount : launch.mounts) mounts.push_back(colon_form(mount));
  Lines lines{{"--container-image=" + enroot_name(launch.job.image_uri.value_or("")), "--container-writable"},
              {"--container-mounts=" + join(mounts, ",")}};
  if (const Strings names = passed_variables(launch); !names.empty())
    lines.push_back({"--container-env=" + join(names, ",")});
  return lines;
}

/// Empty for an image in any other registry.
std::string ecr_region(const std::string& uri) {
  const auto ecr = container::EcrRegistry::of(container::Reference::of(uri).registry);
  return ecr ? ecr->region : "";
}

Strings pull_line(const Launch& launch) {
  constexpr std::array transports{"docker-archive:", "docker-daemon:", "oci:", "oci-archive:"};
  const std::string uri = launch.job.image_uri.value_or("");
  const bool names_transport =
      uri.contains("://") || std::ranges::any_of(transports, [&](const char* each) { return uri.starts_with(each); });
  const std::string source = !launch.image_file.empty() ? launch.image_file : names_transport ? uri : "docker://" + uri;
  return {"bash", launch.site.launch() / "apptainer.sh",        "pull", launch.site.folder,
          source, ecr_region(replace_all(uri, "docker://", ""))};
}

Lines apptainer_lines(const Launch& launch) {
  Lines lines{
      {"bash", launch.site.launch() / "apptainer.sh", "exec", launch.site.folder, join(passed_variables(launch), ",")}};
  for (const auto& mount : launch.mounts) lines.push_back({"--bind", colon_form(mount)});
  lines.push_back(launch.settings.apptainer_args);
  lines.back().emplace_back("--");
  return lines;
}

Lines docker_lines(const Launch& launch) {
  const std::string uri = launch.job.image_uri.value_or("");
  Lines lines{
      {"bash", launch.site.launch() / "docker.sh", uri, ecr_region(uri), launch.site.folder, launch.checkpoints},
      {"--network", "host", "--ipc", "host", "--uts", "host", "--user", "0", "--ulimit", "stack=67108864"}};
  for (const auto& name : passed_variables(launch)) lines.push_back({"--env", name});
  for (const auto& mount : launch.mounts) lines.push_back(engines::mount_options(mount));
  lines.push_back(launch.settings.docker_args);
  lines.back().emplace_back("--");
  return lines;
}

/// Unsets the variables from which Lightning, DeepSpeed and Open MPI would take each node's one Slurm task for a rank.
Strings hide_tasks(const Job& job) {
  if (job.distribution.launcher == Launcher::none) return {};
  Strings words{"env", "-u", "SLURM_NTASKS"};
  if (job.distribution.launcher == Launcher::mpi || job.distribution.launcher == Launcher::smddp)
    words.append_range(Strings{"-u", "SLURM_JOBID"});
  return words;
}

Lines step_lines(const Launch& launch) {
  const Settings& settings = launch.settings;
  Lines lines;
  if (settings.container == Container::apptainer) lines.push_back(pull_line(launch));
  // srun would give each node's one task only the CPUs of one among several.
  if (tasks_per_node(settings, launch.job.instance_count) > 1)
    lines.push_back({"env", "-u", "SLURM_CPUS_PER_TASK", "-u", "SLURM_TRES_PER_TASK"});
  lines.push_back({"srun", fmt::format("--ntasks={}", launch.job.instance_count), "--ntasks-per-node=1",
                   "--cpu-bind=none", "--mpi=none", "--kill-on-bad-exit=1", "--wait=0", "--export=ALL"});
  lines.push_back({"--open-mode=append", "--output=logs/node-%t.log"});
  if (settings.split_stderr) lines.back().emplace_back("--error=logs/node-%t.err");
  if (settings.auto_resume) lines.back().emplace_back("--auto-resume=1");
  if (settings.container == Container::pyxis) lines.append_range(pyxis_lines(launch));
  if (!settings.srun_args.empty()) lines.push_back(settings.srun_args);
  // dash would drop the caller's exported functions, such as `module`. Under pyxis this shell is the image's.
  lines.push_back({settings.container == Container::pyxis ? "/bin/sh" : "bash", launch.site.launch() / "node.sh",
                   launch.site.folder, launch.working_folder});
  if (const Strings hiding = hide_tasks(launch.job); !hiding.empty()) lines.push_back(hiding);
  if (settings.container == Container::docker) lines.append_range(docker_lines(launch));
  if (settings.container == Container::apptainer) lines.append_range(apptainer_lines(launch));
  lines.push_back(node::start_command(launch.node, launch.site.launch(), "--supervise"));
  return lines;
}

}  // namespace

// Slurm reads a `%` in the log's path as a pattern, even in the folder that a relative path starts from; but none at
// all in a path that has a backslash.
std::string file_pattern(const std::string& path) {
  return path.contains('\\') ? replace_all(path, "\\", "\\\\") : replace_all(path, "%", "%%");
}

std::string value_in(const Strings& options, std::string_view name) {
  const std::string start = fmt::format("--{}=", name);
  const auto found = std::ranges::find_if(options, [&](const std::string& each) { return each.starts_with(start); });
  return found == options.end() ? "" : found->substr(start.size());
}

std::string script_head(const Strings& options) {
  std::string head = "#!/bin/bash\n";
  for (const auto& option : options) head += directive(option);
  return head;
}

Strings sbatch_options(const Launch& launch) {
  const Settings& settings = launch.settings;
  Strings options{"--job-name=" + launch.name, fmt::format("--nodes={}", launch.job.instance_count)};
  if (const auto limit = attempt_limit(launch.job, settings)) options.push_back("--time=" + format_time_limit(*limit));
  // --gres works under every select plugin, which --gpus-per-node does not.
  Strings resources;
  if (settings.gpus_per_node.value_or("0") != "0") resources.push_back("gpu:" + *settings.gpus_per_node);
  for (const auto& [key, name, value] : options_with_tasks(settings, launch.job.instance_count)) {
    if (name == "gres") {
      resources.push_back(value.text());
    } else {
      options.push_back("--" + name + (value.is_text() ? "=" + value.text() : ""));
    }
  }
  if (!resources.empty()) options.push_back("--gres=" + join(resources, ","));
  if (settings.has_option("dependency") && !settings.has_option("kill-on-invalid-dep"))
    options.emplace_back("--kill-on-invalid-dep=yes");
  options.append_range(
      Strings{settings.requeue ? "--requeue" : "--no-requeue", "--export=ALL", "--chdir=" + launch.site.folder.string(),
              "--output=" + file_pattern(launch.site.folder / "logs/slurm.log"), "--open-mode=append"});
  return options;
}

std::string batch_script(const Launch& launch) {
  constexpr std::array at_limit_words{"stop", "requeue-if-saved", "requeue"};
  const auto& max_run = launch.job.max_run;
  std::string script = script_head(sbatch_options(launch));
  std::string exports;
  for (const auto& [name, text] : default_variables(launch))
    exports += fmt::format("export {0}=${{{0}-{1}}}\n", name, word(text));
  script += fmt::format(R"sh(
run={}
cd "$run" || exit

# The first job to claim the folder owns the run, so one that was sent twice runs once.
job=${{1:-$SLURM_JOB_ID}} # An array gives the id of its task.
ln -s "$job" job-id 2>/dev/null
[ "$(readlink job-id)" = "$job" ] || exit 0

{}exec bash launch/attempt.sh --max-run {} --grace {} --at-limit {} --checkpoints {})sh",
                        word(launch.site.folder), exports, max_run ? std::to_string(max_run->count()) : "none",
                        launch.job.stop_grace.count(), at_limit_words.at(static_cast<std::size_t>(launch.at_limit)),
                        word(launch.checkpoints, launch.site.folder));
  for (const Strings& line : step_lines(launch)) {
    script += " \\\n ";
    for (const auto& text : line) script += " " + word(text, launch.site.folder);
  }
  return script + "\n";
}

}  // namespace sortie::slurm
