#include "engines/local/internal.hpp"
#include "job/types.hpp"

namespace sortie::local {
namespace {

using namespace job;

const Type<Settings>& settings_type() {
  static const auto type = record<Settings>({
      key("container", &Settings::container, boolean(), "Whether each node is a container of `image_uri`.")
          .by_default(false),
      key("engine", &Settings::engine, one_of({"docker", "podman"}),
          "The container engine; by default the first that is on PATH."),
      key("gpus", &Settings::gpus, texts(),
          "The GPUs to split among the nodes; by default all that are visible, and `[]` for none."),
      key("checkpoints", &Settings::checkpoints, path(),
          "A folder that keeps checkpoints from one run to the next; by default each run has its own."),
      key("initial_checkpoints", &Settings::initial_checkpoints, path(),
          "A folder that is copied into the checkpoint folder at the start, if that is empty."),
      key("mounts", &Settings::mounts, texts(),
          "Further folders for the containers, each `PATH`, `PATH:INSIDE` or `PATH:INSIDE:ro`."),
      key("shm_size", &Settings::shm_size, text(),
          "The size of each container's `/dev/shm`, through which data loaders pass batches.")
          .by_default("8g"),
      key("run_args", &Settings::run_args, texts(), "Further arguments for `docker run`."),
  });
  return type;
}

}  // namespace

std::vector<KeyGroup> keys() {
  return {{"This machine",
           {{.name = "local",
             .shape = settings_type().shape,
             .meaning = "Settings of the back end `local`.",
             .backends = {"local"}}}}};
}

Settings settings_of(const Job& job) { return settings_type().read(job.document["local"]); }

}  // namespace sortie::local
