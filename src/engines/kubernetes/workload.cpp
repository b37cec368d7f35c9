#include <algorithm>

#include "core/catalog/instances.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"

namespace sortie::kubernetes {
namespace {

/// The runner enforces `max_run` itself, because the cluster's deadline counts waiting too, and deletes the pods with
/// their logs. The cluster's deadline is kept as a backstop.
Seconds beyond_max_run(const Layout& layout) {
  return layout.has_gang() ? layout.settings.rendezvous_timeout + layout.job.stop_grace : Seconds(0);
}

/// Null without `max_run`.
Value deadline(const Layout& layout) {
  return layout.job.max_run ? Value((*layout.job.max_run + beyond_max_run(layout)).count()) : Value();
}

Value seconds(const std::optional<Seconds>& duration) { return duration ? Value(duration->count()) : Value(); }

Value indexed_job(const Layout& layout, const Value& pod) {
  const Value disrupted = Value::list({Value::map({{"type", "DisruptionTarget"}, {"status", "True"}})});
  Value rules = Value::list({Value::map({{"action", "Ignore"}, {"onPodConditions", disrupted}})});
  if (layout.has_runner()) {
    const Value codes =
        Value::map({{"containerName", container_name}, {"operator", "In"}, {"values", Value::list({evicted_code})}});
    rules.push(Value::map({{"action", "Ignore"}, {"onExitCodes", codes}}));
  }
  // Past a limit for the whole Job, the controller deletes the other pods and their logs. Runners end each other.
  const bool per_index = layout.has_runner() && layout.job.instance_count > 1;
  return without_blanks(Value::map({{"completionMode", "Indexed"},
                                    {"completions", layout.job.instance_count},
                                    {"parallelism", layout.job.instance_count},
                                    {per_index ? "backoffLimitPerIndex" : "backoffLimit", 0},
                                    {"podFailurePolicy", Value::map({{"rules", rules}})},
                                    {"activeDeadlineSeconds", deadline(layout)},
                                    {"template", pod}}));
}

Value job_set(const Layout& layout, const Value& pod) {
  Value jobs = replicated_jobs(indexed_job(layout, pod));
  jobs.mutable_items().front().set("replicas", 1);
  // Without the rule, the JobSet would not tell a deadline from another failure.
  const Value rule = Value::map(
      {{"action", "FailJobSet"}, {"onJobFailureReasons", Strings{"DeadlineExceeded"}}, {"name", "deadline"}});
  return Value::map({{"network", Value::map({{"enableDNSHostnames", true}, {"publishNotReadyAddresses", true}})},
                     {"failurePolicy", Value::map({{"maxRestarts", 0}, {"rules", Value::list({rule})}})},
                     {"replicatedJobs", std::move(jobs)}});
}

Value pytorch_job(const Layout& layout, const Value& pod) {
  const Settings& settings = layout.settings;
  const auto replicas = [&](int count) {
    return count == 0
               ? Value()
               : Value::map({{"replicas", count}, {"restartPolicy", settings.restart_policy}, {"template", pod}});
  };
  const int masters = settings.master ? 1 : 0;
  const Value policy = Value::map(
      {{"cleanPodPolicy", settings.clean_pod_policy.value_or("None")}, {"activeDeadlineSeconds", deadline(layout)}});
  const Value groups =
      Value::map({{"Master", replicas(masters)}, {"Worker", replicas(layout.job.instance_count - masters)}});
  return Value::map({{"runPolicy", without_blanks(policy)}, {"pytorchReplicaSpecs", without_blanks(groups)}});
}

Value elastic_policy(const Elastic& elastic) {
  Value sizes = Value::list();
  for (const int size : elastic.sizes) sizes.push(size);
  return without_blanks(Value::map({{"minReplicas", elastic.min_nodes},
                                    {"maxReplicas", elastic.max_nodes},
                                    {"replicaIncrementStep", elastic.step},
                                    {"replicaDiscreteValues", sizes},
                                    {"scalingTimeoutInSeconds", seconds(elastic.scaling_timeout)},
                                    {"gracefulShutdownTimeoutInSeconds", seconds(elastic.shutdown_timeout)},
                                    {"faultyScaleDownTimeoutInSeconds", seconds(elastic.faulty_timeout)}}));
}

Value hyperpod_pytorch_job(const Layout& layout, const Value& pod) {
  const auto& elastic = layout.settings.elastic;
  const Value group = Value::map({{"name", "pod"},
                                  {"replicas", layout.job.instance_count},
                                  {"maxReplicas", elastic ? Value(elastic->max_nodes) : Value()},
                                  {"template", pod}});
  // By default the job is deleted as it ends, and nobody could learn how (RunPolicy in aws/sagemaker-hyperpod-cli).
  constexpr int for_ever = -1;
  const Value policy = Value::map({{"cleanPodPolicy", layout.settings.clean_pod_policy},
                                   {"activeDeadlineSeconds", deadline(layout)},
                                   {"ttlSecondsAfterFinished", for_ever}});
  return without_blanks(Value::map({{"nprocPerNode", std::to_string(processes_on_a_node(layout))},
                                    {"elasticPolicy", elastic ? elastic_policy(*elastic) : Value()},
                                    {"runPolicy", without_blanks(policy)},
                                    {"replicaSpecs", Value::list({without_blanks(group)})}}));
}

int ray_workers(const Layout& layout) { return layout.settings.ray.workers.value_or(layout.job.instance_count - 1); }

Value ray_job(const Layout& layout, const node::NodeSpec& node, Value pod) {
  const Ray& ray = layout.settings.ray;
  Value of_head = Value::map();
  for (const auto& [name, amount] : ray.head_resources) {
    if (amount != "0") of_head.set(name, amount);
  }
  Value head = Value::map({{"rayStartParams", Value::map({{"dashboard-host", "0.0.0.0"}})},
                           {"template", ray.head_resources.empty() ? pod : node_pod(layout, node, of_head)}});
  const int workers = ray_workers(layout);
  Value group = Value::map({{"groupName", "workers"},
                            {"replicas", workers},
                            {"minReplicas", workers},
                            {"maxReplicas", workers},
                            {"rayStartParams", Value::map()},
                            {"template", std::move(pod)}});
  Value cluster = Value::map({{"rayVersion", ray.version}, {"headGroupSpec", std::move(head)}});
  if (workers > 0) cluster.slot("workerGroupSpecs").push(std::move(group));
  // The entry point passes through two shells, so it holds nothing of the user's.
  return without_blanks(Value::map({{"entrypoint", "sh " + std::string(launch_folder) + "/start.sh"},
                                    {"submissionMode", "K8sJobMode"},
                                    {"shutdownAfterJobFinishes", true},
                                    {"activeDeadlineSeconds", deadline(layout)},
                                    {"submitterPodTemplate", submitter_pod(layout)},
                                    {"rayClusterSpec", without_blanks(std::move(cluster))}}));
}

Value spec_of(const Layout& layout, const node::NodeSpec& node) {
  Value pod = node_pod(layout, node, requests_of(layout));
  switch (layout.settings.kind) {
    case Kind::pytorch_job:
      return pytorch_job(layout, pod);
    case Kind::hyperpod_pytorch_job:
      return hyperpod_pytorch_job(layout, pod);
    case Kind::ray_job:
      return ray_job(layout, node, std::move(pod));
    case Kind::job_set:
      return job_set(layout, pod);
    case Kind::train_job:
      return train_job(layout, std::move(pod), deadline(layout));
    case Kind::job:
      break;
  }
  return indexed_job(layout, pod);
}

/// The first pod template of a node inside a job's object.
const Value* first_template_in(const Value& value) {
  if (value["template"]["spec"].contains("containers")) return &value["template"];
  for (const auto& entry : value.entries()) {
    if (const Value* found = first_template_in(entry.value)) return found;
  }
  return value.is_list() ? first_template_in(value.item(0)) : nullptr;
}

}  // namespace

Value replicated_jobs(Value job_spec) {
  return Value::list({Value::map({{"name", trainer_name}, {"template", Value::map({{"spec", std::move(job_spec)}})}})});
}

Value pod_of(const Value& job) {
  if (job["kind"].text() == facts_of(Kind::train_job).name) return pod_of_train_job(job);
  const Value* found = first_template_in(job);
  return found != nullptr ? *found : Value();
}

Billing billing_of(const Job& job) {
  const Facts not_needed;
  const Layout layout{job, not_needed};
  const auto& elastic = layout.settings.elastic;
  const int fixed = layout.settings.kind == Kind::ray_job ? 1 + ray_workers(layout) : job.instance_count;
  return {.nodes = {{job.instance_type.value_or(""), std::max(fixed, elastic ? elastic->max_nodes : 0)}},
          .overtime = beyond_max_run(layout) + termination_grace(layout)};
}

int processes_on_a_node(const Layout& layout) {
  if (const auto given = job::processes_per_host(layout.job)) return *given;
  if (const auto gpus = parse_integer(requests_of(layout)[gpu_resource].text())) return static_cast<int>(*gpus);
  const auto* instance = catalog::find_instance(layout.job.instance_type.value_or(""));
  return std::max(1, instance != nullptr ? instance->neuron_cores : 0);
}

Value new_object(const Layout& layout, std::string_view api_version, std::string_view kind, const std::string& name) {
  const Value metadata =
      Value::map({{"name", name}, {"namespace", layout.settings.name_space}, {"labels", labels_of(layout)}});
  return Value::map({{"apiVersion", api_version}, {"kind", kind}, {"metadata", without_blanks(metadata)}});
}

Value workload(const Layout& layout, const node::NodeSpec& node) {
  const Settings& settings = layout.settings;
  Value object = new_object(layout, facts_of(settings.kind).api_version, facts_of(settings.kind).name, layout.name());
  Value& labels = object.slot("metadata").slot("labels");
  labels.set_if_given(queue_label, settings.queue);
  // The cluster's deadline starts again whenever Kueue resumes the job. Kueue's own does not.
  constexpr std::string_view time_label = "kueue.x-k8s.io/max-exec-time-seconds";
  if (labels.contains(queue_label) && layout.job.max_run && !labels.contains(time_label))
    labels.set(time_label, std::to_string(deadline(layout).integer()));
  if (!settings.annotations.empty()) object.slot("metadata").set("annotations", Value::map_of(settings.annotations));
  object.set("spec", spec_of(layout, node));
  apply_patch(object, settings.patch);
  return object;
}

}  // namespace sortie::kubernetes
