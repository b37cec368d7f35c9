#include "engines/kubernetes/settings.hpp"

#include "engines/kubernetes/kinds.hpp"
#include "job/types.hpp"

namespace sortie::kubernetes {
namespace {

using namespace job;

Type<Kind> kind() {
  Strings names;
  for (const KindFacts& each : kinds) names.emplace_back(each.name);
  return enumeration<Kind>(names);
}

Type<std::vector<Volume>> volumes() {
  return list_of(record<Volume>({
      key("mount", &Volume::mount, text(), "Where the container sees it.").required(),
      key("claim", &Volume::claim, text(),
          "A persistent volume claim. With neither this nor `host_path`, the volume is an empty folder."),
      key("host_path", &Volume::host_path, text(), "A path on the machine."),
      key("host_path_type", &Volume::host_path_type,
          one_of({"Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"}),
          "What `host_path` must be; by default `Directory`."),
      key("path", &Volume::path, text(), "The folder of the volume to mount; by default all of it."),
      key("read_only", &Volume::read_only, boolean(), "Whether writing is refused.").by_default(false),
  }));
}

Type<Storage> storage() {
  return either<Storage>({
      converted<Storage>(text(), [](const std::string& uri) { return Storage{.path = uri}; }),
      record<Storage>({
          key("claim", &Storage::claim, text(), "A persistent volume claim that all pods can write.").required(),
          key("path", &Storage::path, text(), "The folder on it.").by_default("sortie"),
      }),
  });
}

Type<Affinity> affinity() {
  constexpr int heaviest = 100;
  const auto preference = record<Preference>({
      key("label", &Preference::label, text(), "A label of machines.").required(),
      key("values", &Preference::values, text_or_texts(), "The values that are preferred.").required(),
      key("weight", &Preference::weight, integer(1, heaviest), "How much, from 1 to 100.").by_default(heaviest),
  });
  return record<Affinity>({
      key("required", &Affinity::required, map_of(text_or_texts()),
          "Labels, each with the values of which a machine must have one; `[]` allows any."),
      key("preferred", &Affinity::preferred, list_of(preference), "Labels that make a machine a better choice."),
  });
}

Type<InitContainer> init_container() {
  return record<InitContainer>({
      key("name", &InitContainer::name, text(), "Its name.").required(),
      key("image", &InitContainer::image, text(), "Its image; by default the job's."),
      key("command", &InitContainer::command, texts(), "What it runs; by default the image's entry point."),
      key("volumes", &InitContainer::volumes, volumes(), "What it mounts in place of `kubernetes.volumes`."),
  });
}

Type<Elastic> elastic() {
  return record<Elastic>({
      key("min_nodes", &Elastic::min_nodes, integer(1), "The fewest nodes.").required(),
      key("max_nodes", &Elastic::max_nodes, integer(1, 100'000), "The most nodes.").required(),
      key("step", &Elastic::step, integer(1), "How many nodes come or go at a time."),
      key("sizes", &Elastic::sizes, list_of(integer(1)), "The node counts that are allowed, in place of `step`."),
      key("scaling_timeout", &Elastic::scaling_timeout, duration(), "The operator's `scalingTimeoutInSeconds`."),
      key("shutdown_timeout", &Elastic::shutdown_timeout, duration(),
          "The operator's `gracefulShutdownTimeoutInSeconds`."),
      key("faulty_timeout", &Elastic::faulty_timeout, duration(), "The operator's `faultyScaleDownTimeoutInSeconds`."),
  });
}

Type<Ray> ray() {
  return record<Ray>({
      key("version", &Ray::version, text(), "The version of Ray in the image."),
      key("workers", &Ray::workers, integer(), "The number of worker pods; by default `instance_count` less the head."),
      key("head_resources", &Ray::head_resources, map_of(text()),
          "All that the head asks for; by default the same as a worker."),
      key("submitter_resources", &Ray::submitter_resources, map_of(text()),
          "What the pod that submits the job asks for."),
      key("submitter_instance_types", &Ray::submitter_instance_types, text_or_texts(),
          "The machine types that this pod prefers."),
  });
}

const Type<Settings>& settings_type() {
  static const auto type = record<Settings>({
      key("kind", &Settings::kind, kind(), "The kind of object; all but `Job` need their operator.").by_default("Job"),
      key("context", &Settings::context, text(), "The kubeconfig context; by default the current one."),
      key("namespace", &Settings::name_space, text(), "The namespace; by default the context's."),
      key("start", &Settings::start, enumeration<Start>({"runner", "image"}),
          "What a pod starts: Sortie's node runner, or with `image` the image's own entry point or `command`, as it "
          "is.")
          .by_default("runner"),
      key("storage", &Settings::storage, storage(),
          "An S3 prefix or a claim, for results, checkpoints, local inputs and large code."),
      key("checkpoints", &Settings::checkpoints, text(),
          "A folder below `storage` that keeps checkpoints from one run to the next; by default each run has its own."),
      key("transfer_image", &Settings::transfer_image, text(),
          "An image with `sh` and `tar`, for the pod that copies to and from a claim; by default the job's."),
      key("volumes", &Settings::volumes, volumes(), "Claims, host paths and empty folders to mount."),
      key("files", &Settings::files, map_of(text()), "Texts to mount as files, by absolute path."),

      key("resources", &Settings::resources, map_of(text()),
          "What each node asks for, over the devices of `instance_type`; 0 leaves one out."),
      key("limits", &Settings::limits, map_of(text()),
          "Limits, such as `cpu` and `memory`; by default only devices and huge pages have one."),
      key("shm_size", &Settings::shm_size, text(),
          "The size of `/dev/shm`; by default as much memory as the pod may use."),
      key("node_selector", &Settings::node_selector, map_of(text()), "Labels that a machine must have."),
      key("affinity", &Settings::affinity, affinity(),
          "Labels that a machine must or should have, with a choice of values."),
      key("tolerations", &Settings::tolerations, unread(list_of(open_map()).shape),
          "The pods' tolerations, as Kubernetes spells them."),
      key("priority_class", &Settings::priority_class, text(), "The pods' priority class."),
      key("queue", &Settings::queue, text(), "A Kueue local queue."),
      key("rendezvous_timeout", &Settings::rendezvous_timeout, duration(1),
          "How long a pod waits for the others, at first and after an eviction.")
          .by_default("1h"),

      key("service_account", &Settings::service_account, text(), "The pods' service account."),
      key("pull_policy", &Settings::pull_policy, one_of({"Always", "IfNotPresent", "Never"}),
          "When the image is pulled."),
      key("pull_secrets", &Settings::pull_secrets, text_or_texts(), "Secrets for a private registry."),
      key("restricted", &Settings::restricted, boolean(),
          "Whether pods meet the Pod Security level `restricted`; by default where the namespace refuses root."),
      key("privileged", &Settings::privileged, boolean(), "Whether the container is privileged.").by_default(false),
      key("capabilities", &Settings::capabilities, text_or_texts(), "Linux capabilities to add, such as `IPC_LOCK`."),
      key("host_network", &Settings::host_network, boolean(), "Whether the pods use the machine's network.")
          .by_default(false),
      key("init_containers", &Settings::init_containers, list_of(init_container()),
          "Containers that run first, with the job's variables and `files`."),
      key("labels", &Settings::labels, map_of(text()), "Labels of the job and its pods."),
      key("annotations", &Settings::annotations, map_of(text()), "Annotations of the job."),
      key("patch", &Settings::patch, open_map(),
          "Merged over the job's object. Lists of named items merge by name, and null removes a field."),
      key("pod_patch", &Settings::pod_patch, open_map(),
          "Merged likewise over each node's pod template, whose container is named `pytorch`."),

      key("master", &Settings::master, boolean(), "PyTorchJob: whether the first node is a `Master` replica.")
          .by_default(false),
      key("restart_policy", &Settings::restart_policy, one_of({"Never", "OnFailure", "Always", "ExitCode"}),
          "PyTorchJob: what follows a pod's end.")
          .by_default("Never"),
      key("clean_pod_policy", &Settings::clean_pod_policy, one_of({"None", "Running", "All", "OnlyComplete"}),
          "PyTorchJob, HyperPodPyTorchJob: which pods the operator deletes at the end, with their logs. "
          "`Running` is the first's, and `OnlyComplete` the second's."),
      key("elastic", &Settings::elastic, elastic(), "HyperPodPyTorchJob: lets the number of nodes change."),
      key("hyperpodrun_args", &Settings::hyperpodrun_args, texts(),
          "HyperPodPyTorchJob: further options for `hyperpodrun`, which takes torchrun's place."),
      key("ray", &Settings::ray, ray(), "RayJob: the head, the workers and the submitter."),
      key("runtime", &Settings::runtime, text(),
          "TrainJob: its ClusterTrainingRuntime; by default `torch-distributed`."),
  });
  return type;
}

}  // namespace

std::vector<KeyGroup> keys() {
  return {{"Kubernetes",
           {{.name = "kubernetes",
             .shape = settings_type().shape,
             .meaning = "Settings of the back end `kubernetes`.",
             .backends = {"kubernetes"}}}}};
}

Settings settings_of(const Job& job) { return settings_type().read(job.document["kubernetes"]); }

}  // namespace sortie::kubernetes
