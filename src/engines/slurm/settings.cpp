#include "engines/slurm/settings.hpp"

#include <algorithm>
#include <array>

#include "core/config/path.hpp"
#include "job/types.hpp"

namespace sortie::slurm {
namespace {

using namespace job;

/// Keys that go to sbatch under their own name.
constexpr std::array<std::pair<const char*, const char*>, 11> plain_options{{
    {"partition", "The partition, or several joined by commas."},
    {"account", "The account to charge."},
    {"qos", "The quality of service."},
    {"reservation", "The reservation to run in."},
    {"constraint", "Features that the nodes must have."},
    {"nodelist", "Nodes that the job must get."},
    {"exclude", "Nodes that the job must not get."},
    {"cpus_per_task", "CPUs on each node, which all its ranks share; by default at least one for each GPU."},
    {"mem", "Memory on each node, such as `64G`; `0` is all of it."},
    {"gres", "Generic resources on each node, as for `--gres`."},
    {"dependency", "What the job waits for, such as `afterok:123`. It is cancelled if that can never come."},
}};

const Table<Settings>& table() {
  static const Table<Settings> rows{
      key("host", &Settings::host, text(),
          "A login node to reach with `ssh`; by default Slurm's commands run on this machine."),
      key("workdir", &Settings::workdir, path(),
          "A folder that all nodes share, for each run's code, logs, checkpoints and results; by default the run's own "
          "folder, or `~/sortie-runs` on `host`."),
      key("checkpoints", &Settings::checkpoints, path(),
          "A folder on the cluster that keeps checkpoints from one run to the next; by default each run has its own."),
      key("time", &Settings::time, text(),
          "The limit of one attempt, as `4h` or as for `--time`. The job is then requeued if its script saves on "
          "SIGTERM, or if "
          "`max_run` is longer. With `default` it asks for no limit, and stops at the partition's."),
      key("gpus_per_node", &Settings::gpus_per_node, text(), "GPUs on each node, such as `8` or `a100:8`."),
      key("requeue", &Settings::requeue, boolean(),
          "Whether the job starts again after preemption, a node's failure or `time`.")
          .by_default(true),
      key("auto_resume", &Settings::auto_resume, boolean(),
          "Whether HyperPod replaces a faulty node and starts the script again.")
          .by_default(false),
      key("split_stderr", &Settings::split_stderr, boolean(),
          "Whether each node's standard error has a file of its own.")
          .by_default(false),
      key("container", &Settings::container, enumeration<Container>({"none", "pyxis", "docker", "apptainer"}),
          "What runs `image_uri`; by default `pyxis` when the job has one, and `apptainer` for a `.sif` file."),
      key("mounts", &Settings::mounts, texts(),
          "Further folders of the nodes for the containers, each `PATH`, `PATH:INSIDE` or `PATH:INSIDE:ro`."),
      key("docker_args", &Settings::docker_args, texts(), "Further arguments for `docker run`."),
      key("apptainer_args", &Settings::apptainer_args, texts(), "Further options for `apptainer exec`."),
      key("srun_args", &Settings::srun_args, texts(), "Further arguments for `srun`."),
  };
  return rows;
}

ShapePtr settings_shape() {
  const ShapePtr switch_or_text = share({.kind = Shape::Kind::either, .alternatives = {boolean().shape, text().shape}});
  std::vector<Field> rows = fields_of(table());
  for (const auto& [name, meaning] : plain_options) rows.push_back({name, text().shape, meaning});
  rows.push_back({"exclusive", switch_or_text, "Whether the job has its nodes to itself; or `user` or `mcs`."});
  rows.push_back({"sbatch", share({.kind = Shape::Kind::map, .element = switch_or_text}),
                  "Any other options of `sbatch`, by long name; `true` gives a bare flag."});
  return fields(std::move(rows));
}

void add_option(Settings& settings, std::string_view parent, const std::string& name, const Value& value) {
  if (value.is_null() || value == Value(false)) return;
  const std::string_view bare = std::string_view(name).substr(name.starts_with("--") ? 2 : 0);
  settings.options.push_back(
      {config::child_key(parent, name), bare == "cluster" ? "clusters" : replace_all(bare, "_", "-"), value});
}

}  // namespace

bool Settings::has_option(std::string_view name) const { return std::ranges::contains(options, name, &Option::name); }

std::string Settings::option(std::string_view name) const {
  const auto found = std::ranges::find(options, name, &Option::name);
  return found == options.end() ? "" : found->value.text();
}

std::string_view name_of(Container container) {
  constexpr std::array names{"none", "pyxis", "docker", "apptainer"};
  return names.at(static_cast<std::size_t>(container));
}

std::vector<KeyGroup> keys() {
  return {{"Slurm",
           {{.name = "slurm",
             .shape = settings_shape(),
             .meaning = "Settings of the back end `slurm`.",
             .backends = {"slurm"}}}}};
}

Settings settings_of(const Job& job) {
  const Value& written = job.document["slurm"];
  Settings settings;
  read_into(settings, table(), written);
  if (settings.time == "default") settings.time.reset();
  if (!settings.container && job.image_uri)
    settings.container = job.image_uri->ends_with(".sif") ? Container::apptainer : Container::pyxis;
  if (!settings.container) settings.container = Container::none;
  for (const auto& [name, meaning] : plain_options) add_option(settings, "slurm", name, written[name]);
  add_option(settings, "slurm", "exclusive", written["exclusive"]);
  for (const auto& entry : written["sbatch"].entries()) add_option(settings, "slurm.sbatch", entry.key, entry.value);
  return settings;
}

}  // namespace sortie::slurm
