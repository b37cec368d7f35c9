#include <algorithm>

#include "core/catalog/instances.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"
#include "engines/placement.hpp"
#include "job/instance_names.hpp"
#include "job/node/variables.hpp"
#include "job/placeholders.hpp"

namespace sortie::kubernetes {
namespace {

constexpr std::string_view neuron_resource = "aws.amazon.com/neuron";
constexpr std::string_view instance_type_label = "node.kubernetes.io/instance-type";
// After `stop_grace`, for the runner to write its result, and to upload where results go to S3.
constexpr Seconds time_to_report{10};
constexpr Seconds time_to_upload{300};

/// Kubernetes reads `$$` as one `$`.
std::string literal(const std::string& text) { return replace_all(job::readable(text).text(), "$", "$$"); }

Value variable_from(const std::string& name, std::string_view source, const Value& reference) {
  return Value::map({{"name", name}, {"valueFrom", Value::map({{source, reference}})}});
}

Value variables(const Layout& layout, const Named<std::string>& plain) {
  Value all = Value::list();
  for (const auto& [name, text] : plain) {
    if (!node::names_a_variable(name, text)) all.push(Value::map({{"name", name}, {"value", literal(text)}}));
  }
  for (const auto& name : layout.own_secrets()) {
    // An optional secret may be absent from the Secret. The required ones were checked at launch.
    const auto given = std::ranges::find(layout.job.secrets, name, &Named<Secret>::value_type::first);
    Value reference = Value::map({{"name", layout.name() + "-secrets"}, {"key", name}});
    if (given != layout.job.secrets.end() && given->second.optional) reference.set("optional", true);
    all.push(variable_from(name, "secretKeyRef", reference));
  }
  for (const auto& [name, secret] : layout.job.secrets) {
    if (!secret.kubernetes) continue;
    const auto slash = secret.kubernetes->find('/');
    const std::string key = slash == std::string::npos ? name : secret.kubernetes->substr(slash + 1);
    const Value reference =
        Value::map({{"name", secret.kubernetes->substr(0, slash)}, {"key", key}, {"optional", secret.optional}});
    all.push(variable_from(name, "secretKeyRef", reference));
  }
  return all;
}

Value resources(const Value& requests, const Named<std::string>& given_limits) {
  Value limits = Value::map();
  for (const auto& [name, amount, position, spelling] : requests.entries()) {
    if (!is_divisible(name)) limits.set(name, amount);
  }
  for (const auto& [name, amount] : given_limits) limits.set(name, amount);
  return without_blanks(Value::map({{"requests", requests}, {"limits", limits}}));
}

Value is_one_of(std::string_view label, const Strings& values) {
  return Value::map({{"key", label}, {"operator", "In"}, {"values", values}});
}

/// HyperPod labels its machines `ml.p5.48xlarge`, and the rest of EKS `p5.48xlarge`.
Strings both_spellings(const Strings& instance_types) {
  Strings all;
  for (const auto& type : instance_types) {
    const std::string bare = type.starts_with("ml.") ? type.substr(3) : type;
    all.append_range(Strings{"ml." + bare, bare});
  }
  return all;
}

Value node_affinity(const Affinity& affinity) {
  Value required = Value::list();
  for (const auto& [label, values] : affinity.required) {
    if (!values.empty()) required.push(is_one_of(label, values));
  }
  Value preferred = Value::list();
  for (const auto& [label, values, weight] : affinity.preferred) {
    const Value term = Value::map({{"matchExpressions", Value::list({is_one_of(label, values)})}});
    preferred.push(Value::map({{"weight", weight}, {"preference", term}}));
  }
  const Value terms = Value::map({{"nodeSelectorTerms", Value::list({Value::map({{"matchExpressions", required}})})}});
  const Value of_nodes = without_blanks(Value::map({
      {"requiredDuringSchedulingIgnoredDuringExecution", required.size() > 0 ? terms : Value()},
      {"preferredDuringSchedulingIgnoredDuringExecution", preferred},
  }));
  return without_blanks(Value::map({{"nodeAffinity", of_nodes}}));
}

Affinity affinity_of_nodes(const Layout& layout) {
  Affinity affinity = layout.settings.affinity;
  const Value& given = layout.job.document["kubernetes"];
  const auto& type = layout.job.instance_type;
  const bool is_chosen = given["affinity"]["required"].contains(instance_type_label) ||
                         given["node_selector"].contains(instance_type_label);
  if (type && !job::means_this_machine(*type) && !is_chosen)
    affinity.required.emplace_back(instance_type_label, both_spellings({*type}));
  return affinity;
}

Value security_context(const Settings& settings) {
  return without_blanks(Value::map({{"privileged", settings.privileged ? Value(true) : Value()},
                                    {"capabilities", without_blanks(Value::map({{"add", settings.capabilities}}))}}));
}

/// Without a command or a script, the image's entry point gets the arguments.
void set_program(Value& container, const Layout& layout, const node::NodeSpec& node) {
  if (layout.settings.kind == Kind::ray_job) return;  // The operator starts Ray.
  if (layout.has_runner()) {
    container.set("command", literals(runner_command(node)));
  } else {
    if (!layout.job.command.empty()) container.set("command", literals({layout.job.command.front()}));
    container.set("args", literals(node.args));
  }
}

Value training_container(const Layout& layout, const node::NodeSpec& node, const Value& requests, Volumes& volumes) {
  const Settings& settings = layout.settings;
  Value container =
      Value::map({{"name", container_name}, {"image", node.image}, {"imagePullPolicy", settings.pull_policy}});
  set_program(container, layout, node);
  // The runner reads the job's variables from node.json. Ray's workers have no runner.
  const bool reads_variables = layout.has_runner() && settings.kind != Kind::ray_job;
  Value env = variables(layout, reads_variables ? Named<std::string>() : node.env);
  if (reads_variables) {
    env.push(variable_from("SORTIE_POD_NAME", "fieldRef", Value::map({{"fieldPath", "metadata.name"}})));
    env.push(
        variable_from("SORTIE_POD_DISK", "resourceFieldRef", Value::map({{"resource", "requests.ephemeral-storage"}})));
  }
  container.set("env", std::move(env));
  container.set("resources", resources(requests, settings.limits));
  container.set("securityContext", security_context(settings));
  container.set("volumeMounts", volumes.mounts_of_node());
  container.set("terminationMessagePolicy", "FallbackToLogsOnError");
  return without_blanks(std::move(container));
}

Value init_containers(const Layout& layout, const node::NodeSpec& node, Volumes& volumes) {
  Value all = Value::list();
  for (const auto& each : layout.settings.init_containers) {
    all.push(without_blanks(Value::map({
        {"name", each.name},
        {"image", each.image ? each.image : node.image},
        {"imagePullPolicy", layout.settings.pull_policy},
        {"command", literals(each.command)},
        {"env", variables(layout, node.env)},
        {"volumeMounts", volumes.mounts_of(each.volumes.value_or(layout.settings.volumes))},
        {"terminationMessagePolicy", "FallbackToLogsOnError"},
    })));
  }
  return all;
}

/// `spec` is already patched, so that the helpers run as the script's user.
void add_helpers(Value& spec, const Layout& layout, Volumes& volumes) {
  const Value training = training_container_in(spec);
  const std::size_t known = volumes.declared().size();
  for (Value& maker : folder_makers(layout, training, volumes)) spec.slot("initContainers").push(std::move(maker));
  if (layout.copies_image_code()) spec.slot("initContainers").push(code_copier(layout, training));
  if (!layout.watched_folders().empty()) spec.slot("initContainers").push(loss_watcher(layout, training));
  for (const Value& added : std::span(volumes.declared().items()).subspan(known)) spec.slot("volumes").push(added);
}

Value labels_of_pods(const Layout& layout) {
  Value labels = labels_of(layout);
  // The label would win over an annotation of that name.
  const bool is_decided = labels.contains(istio_label) ||
                          layout.settings.pod_patch["metadata"]["annotations"].contains(istio_label) ||
                          layout.job.document["kubernetes"]["annotations"].contains(istio_label);
  if (!is_decided) labels.set(istio_label, "false");
  return labels;
}

/// A quota that demands a limit of the nodes demands one of the submitter too.
Named<std::string> limits_of_submitter(const Settings& settings) {
  Value amounts = Value::map({{"cpu", "1"}, {"memory", "1Gi"}, {"ephemeral-storage", "1Gi"}});
  apply_patch(amounts, Value::map_of(settings.ray.submitter_resources));
  Named<std::string> limits;
  for (const auto& [name, amount] : settings.limits) {
    if (is_divisible(name)) limits.emplace_back(name, amounts[name].text());
  }
  return limits;
}

/// What all pods of a job have in common, with `own` on top.
Value pod_template(const Layout& layout, const Value& own) {
  const Settings& settings = layout.settings;
  Value pull_secrets = Value::list();
  for (const auto& name : settings.pull_secrets) pull_secrets.push(Value::map({{"name", name}}));
  Value spec = Value::map({{"serviceAccountName", settings.service_account},
                           {"imagePullSecrets", pull_secrets},
                           {"priorityClassName", settings.priority_class},
                           {"tolerations", settings.tolerations}});
  for (const auto& entry : own.entries()) spec.set(entry);
  return Value::map(
      {{"metadata", Value::map({{"labels", labels_of_pods(layout)}})}, {"spec", without_blanks(std::move(spec))}});
}

}  // namespace

Value literals(const Strings& texts) {
  Value list = Value::list();
  for (const auto& text : texts) list.push(literal(text));
  return list;
}

bool is_divisible(std::string_view resource) {
  return resource == "cpu" || resource == "memory" || resource == "ephemeral-storage";
}

Value requests_of(const Layout& layout) {
  Value requests = Value::map();
  if (const auto* instance = catalog::find_instance(layout.job.instance_type.value_or(""))) {
    if (instance->gpus > 0) requests.set(gpu_resource, std::to_string(instance->gpus));
    // A job may ask for the same chips as `neuroncore`, or as `neurondevice`, which Neuron 2.20 dropped.
    const auto names_chips = [](const auto& given) { return given.first.starts_with(neuron_resource); };
    if (instance->neuron_chips > 0 && std::ranges::none_of(layout.settings.resources, names_chips))
      requests.set(neuron_resource, std::to_string(instance->neuron_chips));
  }
  if (const int adapters = engines::efa_interfaces(layout.job); adapters > 0)
    requests.set(efa_resource, std::to_string(adapters));
  for (const auto& [name, amount] : layout.settings.resources) {
    if (amount == "0") {
      requests.erase(name);
    } else {
      requests.set(name, amount);
    }
  }
  return requests;
}

Seconds termination_grace(const Layout& layout) {
  const Seconds afterwards = layout.on_s3() ? time_to_upload : time_to_report;
  return layout.job.stop_grace + (layout.has_runner() ? afterwards : Seconds(0));
}

Value labels_of(const Layout& layout) {
  Value labels = Value::map_of(layout.settings.labels);
  labels.set(run_label, layout.facts.run_id);
  return labels;
}

Strings runner_command(const node::NodeSpec& node) { return node::start_command(node, launch_folder, "--pod"); }

Value node_pod(const Layout& layout, const node::NodeSpec& node, const Value& requests) {
  const Settings& settings = layout.settings;
  Volumes volumes(layout);
  Value spec = Value::map();
  if (settings.kind == Kind::job || settings.kind == Kind::job_set) spec.set("restartPolicy", "Never");
  if (settings.kind == Kind::job && layout.job.instance_count > 1) spec.set("subdomain", layout.name());
  spec.set("terminationGracePeriodSeconds", termination_grace(layout).count());
  if (settings.host_network) {
    spec.set("hostNetwork", true);
    spec.set("dnsPolicy", "ClusterFirstWithHostNet");
  }
  spec.set("nodeSelector", Value::map_of(settings.node_selector));
  spec.set("affinity", node_affinity(affinity_of_nodes(layout)));
  spec.set("initContainers", init_containers(layout, node, volumes));
  spec.slot("containers").push(training_container(layout, node, requests, volumes));
  spec.set("volumes", volumes.declared());
  Value pod = pod_template(layout, spec);
  apply_patch(pod, settings.pod_patch);
  // A TrainJob cannot add a container to its runtime's, so `prepare_claim` makes its folders.
  if (settings.kind != Kind::train_job) add_helpers(pod.slot("spec"), layout, volumes);
  if (constexpr int any_group = 1000; layout.opens_the_claim()) give_volumes_to(pod.slot("spec"), any_group);
  suit_to_site(pod.slot("spec"), layout);
  return pod;
}

Value submitter_pod(const Layout& layout) {
  constexpr int heaviest = 100;
  const Ray& ray = layout.settings.ray;
  Affinity affinity;
  if (!ray.submitter_instance_types.empty()) {
    affinity.preferred.push_back(
        {std::string(instance_type_label), both_spellings(ray.submitter_instance_types), heaviest});
  }
  const Value container = without_blanks(Value::map(
      {{"name", "ray-job-submitter"},
       {"image", layout.job.image_uri},
       {"imagePullPolicy", layout.settings.pull_policy},
       {"resources", resources(Value::map_of(ray.submitter_resources), limits_of_submitter(layout.settings))}}));
  Value pod = pod_template(layout, Value::map({{"restartPolicy", "Never"},
                                               {"affinity", node_affinity(affinity)},
                                               {"containers", Value::list({container})}}));
  if (const auto user = layout.user()) pod.slot("spec").slot("securityContext").set("runAsUser", *user);
  suit_to_site(pod.slot("spec"), layout);
  return pod;
}

}  // namespace sortie::kubernetes
