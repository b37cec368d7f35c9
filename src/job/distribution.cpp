#include <algorithm>
#include <array>

#include "core/config/path.hpp"
#include "job/types.hpp"

namespace sortie::job {
namespace {

struct Strategy {
  std::string_view path;  ///< in the SDK's map
  Launcher launcher;
  std::string_view word;
};

// In the order in which SageMaker's PyTorch toolkit looks for them: the first that is on starts the ranks.
constexpr std::array strategies{
    Strategy{"mpi", Launcher::mpi, "mpi"},
    Strategy{"torch_distributed", Launcher::torchrun, "torchrun"},
    Strategy{"smdistributed.dataparallel", Launcher::smddp, "smddp"},
    Strategy{"pytorchddp", Launcher::smddp, ""},
    Strategy{"pytorchxla", Launcher::xla, "xla"},
};

ShapePtr sdk_map() {
  const Field enabled{"enabled", boolean().shape, "Whether it is on.", false};
  const Field mpi_options{"custom_mpi_options", text().shape, "Further words for `mpirun`."};
  const Field parameters{"parameters", either<Value>({open_map(), unread(path().shape)}).shape,
                         "The library's settings, or a JSON file of them."};
  const auto only_a_switch = fields({enabled});
  return fields({
      {"torch_distributed", only_a_switch, "torchrun."},
      {"mpi", fields({enabled, mpi_options, {"processes_per_host", integer(1).shape, "Ranks on each node."}}),
       "mpirun."},
      {"smdistributed",
       fields({{"dataparallel", fields({enabled, mpi_options}), "SageMaker's data parallel library."},
               {"modelparallel", fields({enabled, parameters}), "SageMaker's model parallel library."}}),
       "SageMaker's own libraries."},
      {"pytorchddp", fields({enabled, mpi_options}), "The same as `smdistributed.dataparallel`."},
      {"pytorchxla", only_a_switch, "PyTorch XLA's launcher."},
      {"parameter_server", only_a_switch, "Runs the script once on each node."},
      {"instance_groups", texts().shape, "The instance groups that run the distribution."},
  });
}

Distribution from_map(const Value& settings) {
  Distribution distribution{.settings = settings};
  const auto* first =
      std::ranges::find_if(strategies, [&](const Strategy& each) { return is_enabled(distribution, each.path); });
  if (first != strategies.end()) distribution.launcher = first->launcher;
  return distribution;
}

Distribution from_word(const std::string& word) {
  Value settings;
  Value* strategy = &settings;
  for (const auto& step : split(std::ranges::find(strategies, word, &Strategy::word)->path, '.'))
    strategy = &strategy->slot(step);
  strategy->set("enabled", true);
  return from_map(settings);
}

}  // namespace

Type<Distribution> distribution() {
  return either<Distribution>(
      {converted<Distribution>(one_of({"torchrun", "mpi", "smddp", "xla"}), from_word), {sdk_map(), from_map}});
}

std::string_view name_of(Launcher launcher) {
  const auto* found = std::ranges::find(strategies, launcher, &Strategy::launcher);
  return found == strategies.end() ? "none" : found->word;
}

bool is_enabled(const Distribution& distribution, std::string_view strategy) {
  return config::lookup(distribution.settings, strategy)["enabled"].boolean();
}

std::optional<int> processes_per_host(const Job& job) {
  const Value& of_mpi = job.distribution.settings["mpi"]["processes_per_host"];
  if (job.processes_per_host || of_mpi.is_null()) return job.processes_per_host;
  return static_cast<int>(of_mpi.integer());
}

}  // namespace sortie::job
