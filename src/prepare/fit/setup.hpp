#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "prepare/fit/assess.hpp"

namespace sortie::fit {

/// A new value for one dotted key of the recipe.
struct Change {
  std::string key;
  Value value;

  bool operator==(const Change&) const = default;
};

/// Changes that belong together.
using Fix = std::vector<Change>;

/// A positive whole number, or 0 for one that is unknown. So a product with an unknown factor is unknown too.
using Count = std::int64_t;

/// The largest count that a recipe may hold: two of them multiply without overflow.
inline constexpr Count largest_count = 1'000'000'000;

/// Unknown unless the value is a whole number from 1 to `largest_count`, bare or quoted.
Count count_of(const Value& value);

inline constexpr std::string_view nodes_key = "trainer.num_nodes";
inline constexpr std::string_view devices_key = "trainer.devices";
inline constexpr std::string_view verl_nodes_key = "training_config.trainer.nnodes";
inline constexpr std::string_view verl_devices_key = "training_config.trainer.n_gpus_per_node";
inline constexpr std::string_view ray_workers_key = "ray_cluster.worker_nodes.replicas";

/// A recipe on its hardware, perhaps with a fix applied as a trial. The recipe and the hardware must outlive it.
class Setup {
 public:
  Setup(const Value& recipe, Trainer trainer, const Hardware& hardware);

  /// The same with a fix applied. The job's node count follows the recipe's.
  [[nodiscard]] Setup with(const Fix& fix) const;

  [[nodiscard]] Trainer trainer() const { return trainer_; }
  [[nodiscard]] const Hardware& hardware() const { return *hardware_; }
  [[nodiscard]] const Value& recipe() const { return *recipe_; }
  /// The Hugging Face file that a Neuron recipe names; null when it is out of reach.
  [[nodiscard]] const Value& model_config() const { return *model_config_; }

  [[nodiscard]] const Value& at(std::string_view key) const;
  [[nodiscard]] bool changes(std::string_view key) const;
  /// Returns `absent` for a key that is missing or null.
  [[nodiscard]] Count count(std::string_view key, Count absent = 0) const;
  [[nodiscard]] bool flag(std::string_view key, bool absent = false) const;

  /// The nodes, and the devices on each, that the trainer counts on.
  [[nodiscard]] Count nodes() const;
  [[nodiscard]] Count devices() const;
  [[nodiscard]] Count world() const { return nodes() * devices(); }
  /// Every key that holds the node count, set to a new one.
  [[nodiscard]] Fix nodes_set_to(Count nodes) const;

  /// What one node really has.
  [[nodiscard]] Count devices_present() const;
  [[nodiscard]] Count bytes_on_device() const;
  /// "GPU" or "Neuron core".
  [[nodiscard]] std::string_view device_noun() const;

 private:
  const Value* recipe_;
  Trainer trainer_;
  const Hardware* hardware_;
  std::shared_ptr<const Value> model_config_;
  Fix changes_;
};

/// Whether `trainer.devices` has one of Lightning's ways to ask for all that there are.
bool means_all_devices(const Value& devices);

}  // namespace sortie::fit
