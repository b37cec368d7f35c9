#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "compat/hyperpod/job_keys.hpp"
#include "core/catalog/instances.hpp"
#include "core/config/merge.hpp"
#include "core/config/path.hpp"
#include "core/config/scalar.hpp"
#include "core/config/source_text.hpp"
#include "engines/slurm/time_limit.hpp"
#include "job/name.hpp"

namespace sortie::hyperpod {
namespace {

using Kind = Value::Kind;

constexpr std::array slurm_keys{
    Renaming{"exclusive", "slurm.exclusive"},
    Renaming{"partition", "slurm.partition"},
    Renaming{"account", "slurm.account"},
    Renaming{"qos", "slurm.qos"},
    Renaming{"gpus_per_node", "slurm.gpus_per_node"},
    Renaming{"dependency", "slurm.dependency"},
    Renaming{"time", "slurm.time"},
    Renaming{"requeue", "slurm.requeue"},
};

constexpr std::array kubernetes_keys{
    Renaming{"namespace", "kubernetes.namespace"},
    Renaming{"kube_context", "kubernetes.context"},
    Renaming{"pullPolicy", "kubernetes.pull_policy"},
    Renaming{"cleanPodPolicy", "kubernetes.clean_pod_policy"},
    Renaming{"custom_labels", "kubernetes.labels"},
    Renaming{"service_account_name", "kubernetes.service_account"},
    Renaming{"priority_class_name", "kubernetes.priority_class"},
    Renaming{"queue_name", "kubernetes.queue"},
    Renaming{"hostNetwork", "kubernetes.host_network"},
    Renaming{"label_selector.required", "kubernetes.affinity.required"},
    Renaming{"cpu_instance_type", "kubernetes.ray.submitter_instance_types"},
};
constexpr std::array claim_fields{Renaming{"claimName", "claim"}, Renaming{"mountPath", "mount"}};
constexpr std::array host_path_fields{Renaming{"hostPath", "host_path"}, Renaming{"mountPath", "mount"}};

constexpr std::array sagemaker_keys{
    Renaming{"output_path", "output_path"},
    Renaming{"wait", "wait"},
    Renaming{"tensorboard_config.output_path", "tensorboard_output_config.s3_output_path"},
    Renaming{"tensorboard_config.container_logs_path", "tensorboard_output_config.container_local_output_path"},
    Renaming{"inputs.s3", "inputs"},
    Renaming{"inputs.file_system.id", "inputs.training.file_system_id"},
    Renaming{"inputs.file_system.type", "inputs.training.file_system_type"},
    Renaming{"inputs.file_system.directory_path", "inputs.training.directory_path"},
};

// HyperPod's health agent writes here, and its training libraries read it.
constexpr std::string_view cluster_logs = "/var/log/aws/clusters";

/// The launcher's shell splits `-v /a:/b` in two.
void append_option(Settings& settings, std::string_view key, const Value& option) {
  const std::string& text = option.text();
  const auto blank = text.find(' ');
  if (!text.starts_with('-') || blank == std::string::npos || text.find('=') < blank)
    return settings.append(key, option);
  settings.append(key, placed_at(option, text.substr(0, blank)));
  settings.append(key, placed_at(option, trim(std::string_view(text).substr(blank))));
}

void add_slurm_container(Settings& settings, const Workload& workload) {
  const std::string& at = workload.cluster_key;
  const Value image = settings.take("container", Kind::text);
  settings.put("image_uri", image);
  // The launcher's examples of custom scripts have these at the top.
  for (const std::string& key : {at + ".container_mounts", std::string("container_mounts")}) {
    for (const Value mounts = settings.take(key, Kind::list); const Value& mount : mounts.items())
      settings.append("slurm.mounts", mount);
  }
  for (const Value given = settings.take(at + ".slurm_docker_cfg.docker_args", Kind::list);
       const Value& option : given.items())
    append_option(settings, "slurm.docker_args", option);
  if (image.is_null()) return;
  settings.put("slurm.container", image.text().ends_with(".sqsh") ? "pyxis" : "docker");
  settings.put("setup", settings.take(at + ".slurm_docker_cfg.post_launch_commands", Kind::list));
  std::error_code counts_as_absent;
  const Value logs = std::filesystem::is_directory(cluster_logs, counts_as_absent) ? Value(cluster_logs) : Value();
  for (const Value& folder : {workload.results_folder, workload.code_folder, logs}) {
    const auto& mounts = settings.job()["slurm"]["mounts"].items();
    if (!folder.is_null() && !std::ranges::contains(mounts, folder)) settings.append("slurm.mounts", folder);
  }
}

/// The launcher's job ends at its time limit, where Sortie's might be requeued.
void add_slurm_time(Settings& settings, const Workload& workload) {
  if (workload.family.empty() && !settings.job()["slurm"].contains("time"))
    settings.put("slurm.time", workload.run["time_limit"]);
  const Value given = settings.job()["slurm"]["time"];
  const Value& time = given.is_null() ? workload.run["time_limit"] : given;
  if (const auto limit = slurm::parse_time_limit(time.is_text() ? time.text() : time.spelling())) {
    settings.put("max_run", human(*limit));
  } else if (time.is_null()) {
    settings.put("slurm.time", "default");
  }
}

void add_volumes(Settings& settings, const std::string& key, std::span<const Renaming> fields) {
  for (const Value items = settings.take(key, Kind::list); const Value& item : items.items()) {
    Value volume = placed_at(item, Value::map());
    Value rest = item;
    rest.erase("volumeName");
    for (const auto& [from, to] : fields) {
      volume.set(to, item[from]);
      if (rest.erase(from)) continue;
      settings.report({.code = "hyperpod.missing-key",
                       .key = key,
                       .message = fmt::format("an item has no {}", from),
                       .hint = fmt::format("give each item {} and {}", fields[0].from, fields[1].from),
                       .position = item.position()});
    }
    // The launcher's README has `mountPath: data`, which the container runtime takes from the root.
    if (const Value mount = volume["mount"]; mount.is_text() && !mount.text().starts_with('/'))
      volume.set("mount", placed_at(mount, "/" + mount.text()));
    if (rest.is_map()) config::merge(volume, rest);  // the job's own check reports unknown fields
    settings.append("kubernetes.volumes", volume);
  }
}

/// The i-th weight belongs to the i-th label in sorted order, as Helm walks a map.
void add_preferences(Settings& settings, const std::string& key) {
  const Value preferred = settings.take(key + ".preferred", Kind::map);
  if (preferred.is_null()) return;
  const Value weights = settings.take(key + ".weights", Kind::list);
  Strings labels = preferred.keys();
  std::ranges::sort(labels);
  for (std::size_t index = 0; index < labels.size(); ++index) {
    Value preference = Value::map({{"label", labels[index]}, {"values", preferred[labels[index]]}});
    preference.set_if_given("weight", weights.item(index));
    settings.append("kubernetes.affinity.preferred", preference);
  }
}

}  // namespace

void translate_slurm(Settings& settings, const Workload& workload) {
  const std::string& at = workload.cluster_key;
  // Slurm allows a name twice, and `dependency: singleton` relies on that.
  const std::string name = settings.take(at + ".job_name_prefix", Kind::text).text() + workload.run["name"].text();
  if (workload.run["name"].is_text()) settings.put("job_name", job::plain_name(name, job::longest_name));
  settings.put("slurm.workdir", workload.results_folder);
  if (workload.family.empty()) settings.put("slurm.dependency", workload.run["dependency"]);
  settings.rename(at, slurm_keys);
  const Value memory = config::unquoted(settings.take(at + ".mem"));
  settings.put("slurm.mem", memory.integer() > 0 ? placed_at(memory, fmt::format("{}G", memory.integer())) : memory);
  if (settings.take(at + ".stderr_to_stdout", Kind::boolean) == Value(false)) settings.put("slurm.split_stderr", true);
  for (const Value given = settings.take(at + ".srun_args", Kind::list); const Value& option : given.items()) {
    if (option.text() == "--auto-resume=1") {
      settings.put("slurm.auto_resume", true);
    } else {
      append_option(settings, "slurm.srun_args", option);
    }
  }
  add_slurm_container(settings, workload);
  add_slurm_time(settings, workload);
  // Any further key is an option of sbatch.
  for (const auto& key : settings.peek(at).keys()) {
    if (settings.peek(at)[key].is_container()) continue;
    settings.put("slurm.sbatch." + key, settings.take(config::child_key(at, key)));
  }
}

void translate_kubernetes(Settings& settings, const Workload& workload) {
  const std::string& at = workload.cluster_key;
  settings.put("image_uri", settings.take("container", Kind::text));
  settings.rename(at, kubernetes_keys);
  // The launcher's default, which it does not apply to the families that want OnFailure.
  if (const Value policy = settings.take(at + ".restartPolicy"); policy.text() != "Never")
    settings.put("kubernetes.restart_policy", policy);
  // Version 2 takes annotations only as the text of a Python dict, which YAML reads too.
  const Value notes = settings.take(at + ".annotations");
  settings.put("kubernetes.annotations",
               notes.is_text() ? placed_at(notes, config::parse_source_text({.text = notes.text()})) : notes);
  add_volumes(settings, at + ".persistent_volume_claims", claim_fields);
  add_volumes(settings, at + ".volumes", host_path_fields);
  add_preferences(settings, at + ".label_selector");
  // The launcher's resource name for Neuron chips, which the device plugin of HyperPod's Helm chart still offers.
  if (const auto* instance = catalog::find_instance(settings.job()["instance_type"].text());
      instance != nullptr && instance->neuron_chips > 0)
    settings.put("kubernetes.resources", Value::map({{"aws.amazon.com/neurondevice", instance->neuron_chips}}));

  const bool uses_hyperpod_kind = settings.take(at + ".use_hyperpod_pytorch_job", Kind::boolean).boolean();
  if (workload.family == "evaluation" && !settings.job()["kubernetes"].contains("volumes"))
    settings.append("kubernetes.volumes", Value::map({{"claim", "fsx-claim"}, {"mount", "/data"}}));
  // These families decide the kind and the host's folders themselves.
  if (workload.family.starts_with("nova") || workload.family == "evaluation" || workload.family == "verl-ray") return;
  settings.put("kubernetes.kind", uses_hyperpod_kind ? "HyperPodPyTorchJob" : "PyTorchJob");
  const auto is_for_logs = [](const Value& volume) { return volume["mount"].text() == cluster_logs; };
  if (std::ranges::any_of(settings.job()["kubernetes"]["volumes"].items(), is_for_logs)) return;
  settings.append("kubernetes.volumes", Value::map({{"host_path", cluster_logs},
                                                    {"mount", cluster_logs},
                                                    {"host_path_type", "DirectoryOrCreate"},
                                                    {"read_only", true}}));
}

void translate_sagemaker(Settings& settings, const Workload& workload) {
  const std::string at = workload.cluster_key + ".sm_jobs_config";
  settings.put("wait", false);
  settings.rename(at, sagemaker_keys);
  if (settings.peek(at + ".pysdk_launch_executor").text() == "estimator") settings.take(at + ".pysdk_launch_executor");
  const Value further = settings.take(at + ".additional_estimator_kwargs", Kind::map);
  if (further.is_map()) config::merge(settings.job(), further);
}

}  // namespace sortie::hyperpod
