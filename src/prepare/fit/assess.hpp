#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/base/finding.hpp"
#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::fit {

/// The training code that reads the recipe. Each has its own keys and rules.
enum class Trainer {
  other,           ///< Nova, evaluation, a user's own script: only the device count is checked
  adapter,         ///< the GPU adapter with one of its own models
  custom_adapter,  ///< the GPU adapter's `custom_pretrain.py`
  neuron,
  nemo,
  checkpointless,
  llmft,
  verl,  ///< GRPO, SFT and DPO
};

/// Where the recipe will run. What is left out is unknown, and the checks that need it are skipped.
struct Hardware {
  std::string instance_type;            ///< with or without `ml.`
  std::optional<std::int64_t> nodes;    ///< the job's; `trainer.num_nodes` must agree
  std::optional<std::int64_t> devices;  ///< on each node; wins over the catalog's count
  /// The text of a file that the recipe names, such as Neuron's `model.model_config`; empty when out of reach.
  std::function<std::optional<std::string>(const std::string& path)> read_file;
  std::optional<std::int64_t> processes;  ///< that the launcher starts on each node
  bool slurm = false;                     ///< the adapter refuses more keys there
};

struct Assessment {
  /// The plan's `estimate`: `{parameters, bytes_per_device, ...}`. Null when the model's shape is unknown.
  Value estimate;
  /// The same for people, a line each.
  Strings lines;
};

/// Checks that a resolved recipe can run, and estimates its memory. Pure, and safe on any value.
///
/// The findings have codes in the group `fit`, keys that start with `recipe.`, and no position.
Assessment assess(const Value& recipe, Trainer trainer, const Hardware& hardware, Findings& findings);

}  // namespace sortie::fit
