#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "job/shape.hpp"

namespace sortie::kubernetes {

enum class Kind { job, pytorch_job, hyperpod_pytorch_job, ray_job, job_set, train_job };

enum class Start { runner, image };

/// A claim, a host's path, or with neither an empty folder that lasts as long as the pod.
struct Volume {
  std::string mount;
  std::optional<std::string> claim;
  std::optional<std::string> host_path;
  std::optional<std::string> host_path_type;
  std::optional<std::string> path;
  bool read_only = false;
};

/// Where results are kept, and what is too large for a ConfigMap.
struct Storage {
  std::optional<std::string> claim;
  std::string path;  ///< a folder on the claim; without a claim, an S3 URI
};

struct Preference {
  std::string label;
  Strings values;
  int weight = 0;
};

struct Affinity {
  Named<Strings> required;
  std::vector<Preference> preferred;
};

struct InitContainer {
  std::string name;
  std::optional<std::string> image;
  Strings command;
  std::optional<std::vector<Volume>> volumes;
};

struct Elastic {
  int min_nodes = 0;
  int max_nodes = 0;
  std::optional<int> step;
  std::vector<int> sizes;
  std::optional<Seconds> scaling_timeout;
  std::optional<Seconds> shutdown_timeout;
  std::optional<Seconds> faulty_timeout;
};

struct Ray {
  std::optional<std::string> version;
  std::optional<int> workers;
  Named<std::string> head_resources;
  Named<std::string> submitter_resources;
  Strings submitter_instance_types;
};

struct Settings {
  Kind kind = Kind::job;
  std::optional<std::string> context;
  std::optional<std::string> name_space;
  Start start = Start::runner;
  std::optional<Storage> storage;
  std::optional<std::string> checkpoints;
  std::optional<std::string> transfer_image;
  std::vector<Volume> volumes;
  Named<std::string> files;

  Named<std::string> resources;
  Named<std::string> limits;
  std::optional<std::string> shm_size;
  Named<std::string> node_selector;
  Affinity affinity;
  Value tolerations;
  std::optional<std::string> priority_class;
  std::optional<std::string> queue;
  Seconds rendezvous_timeout{};

  std::optional<std::string> service_account;
  std::optional<std::string> pull_policy;
  Strings pull_secrets;
  std::optional<bool> restricted;
  bool privileged = false;
  Strings capabilities;
  bool host_network = false;
  std::vector<InitContainer> init_containers;
  Named<std::string> labels;
  Named<std::string> annotations;
  Value patch;
  Value pod_patch;

  bool master = false;
  std::string restart_policy;
  std::optional<std::string> clean_pod_policy;
  std::optional<Elastic> elastic;
  Strings hyperpodrun_args;
  Ray ray;
  std::optional<std::string> runtime;
};

std::vector<job::KeyGroup> keys();
Settings settings_of(const Job& job);

}  // namespace sortie::kubernetes
