#include "recipe/assessment.hpp"

#include "base/files.hpp"

namespace sortie::recipe {
namespace {

fit::Trainer trainer_of(const Route& route) {
  using enum fit::Trainer;
  if (route.family == "adapter") return route.variant == "custom" ? custom_adapter : adapter;
  if (route.family.starts_with("verl")) return verl;
  const Named<fit::Trainer> others{
      {"neuron", neuron}, {"nemo", nemo}, {"checkpointless", checkpointless}, {"llmft", llmft}};
  for (const auto& [family, trainer] : others) {
    if (family == route.family) return trainer;
  }
  return other;
}

}  // namespace

fit::Assessment assess(const Value& recipe, const Route& route, const Job& job, const contract::Code& code,
                       const contract::Folders& folders, Findings& findings) {
  // Any other path is the node's, whatever this machine has there.
  const auto read_from_code = [&](const std::string& path) -> std::optional<std::string> {
    const auto* file = code.manifest.find(
        (fs::path(folders.code) / path).lexically_normal().lexically_relative(folders.code).native());
    return file != nullptr && !file->from.empty() ? read_file_if_present(file->from) : std::nullopt;
  };
  const fit::Hardware hardware{.instance_type = job.backend == "local" ? "" : job.instance_type.value_or(""),
                               .nodes = job.instance_count,
                               .read_file = read_from_code};
  return fit::assess(recipe, trainer_of(route), hardware, findings);
}

}  // namespace sortie::recipe
