#include <algorithm>
#include <array>

#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"

// A TrainJob holds no pod template. Its `trainer` and `runtimePatches` say how its pods differ from those of a runtime
// that the cluster has (trainjob_types.go in kubeflow/trainer).
namespace sortie::kubernetes {
namespace {

/// {a container's field, the trainer's}
constexpr std::array trainer_fields{std::pair("image", "image"), std::pair("command", "command"),
                                    std::pair("args", "args"), std::pair("env", "env"),
                                    std::pair("resources", "resourcesPerNode")};
constexpr std::array patchable_in_pod{"serviceAccountName", "volumes",      "containers",
                                      "imagePullSecrets",   "nodeSelector", "securityContext",
                                      "affinity",           "tolerations",  "terminationGracePeriodSeconds",
                                      "schedulingGates"};
constexpr std::array patchable_in_container{"name", "volumeMounts", "securityContext"};

const Value& patch_of_pod(const Value& job) {
  const Value& set = job["spec"]["runtimePatches"].item(0)["trainingRuntimeSpec"]["template"]["spec"];
  return set["replicatedJobs"].item(0)["template"]["spec"]["template"];
}

}  // namespace

Value train_job(const Layout& layout, Value pod, const Value& deadline) {
  Value trainer = Value::map({{"numNodes", layout.job.instance_count}});
  trainer.set_if_given("numProcPerNode", job::processes_per_host(layout.job));
  Value volumes = pod["spec"]["volumes"];
  for (Value& container : pod.slot("spec").slot("containers").mutable_items()) {
    if (container["name"].text() != container_name) continue;
    container.set("name", trainer_name);
    mount_each_volume_once(container, volumes, layout.has_runner());
    for (const auto& [from, to] : trainer_fields) {
      trainer.set_if_given(to, container[from]);
      container.erase(from);
    }
    for (const char* field : {"imagePullPolicy", "terminationMessagePolicy"}) container.erase(field);
  }
  pod.slot("spec").set("volumes", std::move(volumes));
  const Value set = Value::map({{"replicatedJobs", replicated_jobs(Value::map({{"template", std::move(pod)}}))}});
  const Value patch = Value::map(
      {{"manager", run_label}, {"trainingRuntimeSpec", Value::map({{"template", Value::map({{"spec", set}})}})}});
  return without_blanks(
      Value::map({{"runtimeRef", Value::map({{"name", layout.settings.runtime.value_or("torch-distributed")}})},
                  {"activeDeadlineSeconds", deadline},
                  {"trainer", std::move(trainer)},
                  {"runtimePatches", Value::list({patch})}}));
}

Value pod_of_train_job(const Value& job) {
  Value pod = patch_of_pod(job);
  for (Value& container : pod.slot("spec").slot("containers").mutable_items()) {
    if (container["name"].text() != trainer_name) continue;
    for (const auto& [to, from] : trainer_fields) container.set_if_given(to, job["spec"]["trainer"][from]);
  }
  return pod;
}

Strings fields_beyond_a_train_job(const Value& job) {
  const Value& spec = patch_of_pod(job)["spec"];
  Strings fields;
  for (const auto& key : spec.keys()) {
    if (!std::ranges::contains(patchable_in_pod, key)) fields.push_back(key);
  }
  for (const Value& container : spec["containers"].items()) {
    for (const auto& key : container.keys()) {
      if (!std::ranges::contains(patchable_in_container, key)) fields.push_back(key);
    }
  }
  return fields;
}

}  // namespace sortie::kubernetes
