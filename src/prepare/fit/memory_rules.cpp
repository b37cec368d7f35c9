#include <fmt/format.h>

#include <algorithm>

#include "prepare/fit/adapter_keys.hpp"
#include "prepare/fit/megatron_degrees.hpp"
#include "prepare/fit/memory.hpp"

namespace sortie::fit {
namespace {

constexpr Count most_nodes_to_suggest = 512;

std::optional<Memory> memory_on_known_device(const Setup& setup) {
  return setup.bytes_on_device() == 0 ? std::nullopt : layout_of(setup).and_then(memory_of);
}

std::string device_of(const Setup& setup) {
  return fmt::format("a {} of {} has {}", setup.device_noun(), setup.hardware().instance_type,
                     gigabytes(setup.bytes_on_device()));
}

Fix with_nodes(const Setup& setup, Count nodes) { return nodes == setup.nodes() ? Fix{} : setup.nodes_set_to(nodes); }

void change(const Setup& setup, Fix& fix, std::string_view key, Count value) {
  if (value != setup.count(key, 1)) fix.push_back({std::string(key), value});
}

/// Suggests ever wider sharding: first over the present nodes, then over one more node at a time.
std::vector<Fix> wider_shards(const Setup& setup) {
  using namespace adapter;
  const Count group = product({degree(setup, tensor_key), degree(setup, expert_key)});
  const std::string& strategy = setup.at(strategy_key).text();
  const bool is_full = strategy == "full_shard";
  std::vector<Fix> fixes;
  for (Count nodes = setup.nodes(); nodes > 0 && nodes <= std::max(most_nodes_to_suggest, setup.nodes()); ++nodes) {
    const Count world = nodes * setup.devices();
    if (group == 0 || world == 0 || world % group != 0) continue;
    const bool try_each = nodes == setup.nodes() && !is_full;
    for (const Count shards : try_each ? divisors_of(world / group, 1) : std::vector{world / group}) {
      Fix& fix = fixes.emplace_back(with_nodes(setup, nodes));
      change(setup, fix, shard_key, shards);
      if (!is_full && !strategy.empty() && strategy != "hybrid_shard") {
        fix.push_back({std::string(strategy_key), "hybrid_shard"});
      }
    }
  }
  return fixes;
}

/// Suggests doubling nodes and degrees, since heads, layers and batches are mostly powers of two.
std::vector<Fix> finer_splits(const Setup& setup) {
  const auto degrees = megatron_degrees(setup);
  const Count layers = layout_of(setup).value_or(Layout{}).shape.layers;
  const Count widest = std::max(setup.devices(), degrees.tensor.value);
  std::vector<Fix> fixes;
  for (Count nodes = setup.nodes(); nodes > 0 && nodes <= std::max(most_nodes_to_suggest, setup.nodes()); nodes *= 2) {
    for (Count pipeline = degrees.pipeline.value; pipeline <= layers; pipeline *= 2) {
      for (Count tensor = degrees.tensor.value; tensor <= widest; tensor *= 2) {
        Fix& fix = fixes.emplace_back(with_nodes(setup, nodes));
        change(setup, fix, degrees.tensor.key, tensor);
        change(setup, fix, degrees.pipeline.key, pipeline);
      }
    }
  }
  return fixes;
}

Way by_spreading(const Setup& setup) {
  return [setup] { return setup.trainer() == Trainer::adapter ? wider_shards(setup) : finer_splits(setup); };
}

std::string key_of_spread(const Setup& setup) {
  return setup.trainer() == Trainer::adapter ? std::string(adapter::shard_key) : megatron_degrees(setup).tensor.key;
}

void state_fits(const Setup& setup, Faults& faults) {
  const auto memory = memory_on_known_device(setup);
  if (!memory || memory->state() <= setup.bytes_on_device()) return;
  faults.push_back(
      {.key = key_of_spread(setup),
       .message = fmt::format("each device must hold at least {} (weights {}, gradients {}, optimizer "
                              "state {}), and {}",
                              gigabytes(memory->state()), gigabytes(memory->weights), gigabytes(memory->gradients),
                              gigabytes(memory->optimizer), device_of(setup)),
       .ways = {by_spreading(setup)},
       .hint = "choose an instance type with more memory on each device"});
}

void activations_fit(const Setup& setup, Faults& faults) {
  const auto memory = memory_on_known_device(setup);
  const Count room = memory ? setup.bytes_on_device() - memory->state() : -1;
  if (room < 0 || memory->activations <= room) return;
  const bool is_adapter = setup.trainer() == Trainer::adapter;
  const Term batch = layout_of(setup)->batch;
  faults.push_back({.key = batch.key,
                    .message = fmt::format(
                        "activations may take about {} beside {} of weights, gradients and optimizer state, and {}",
                        gigabytes(memory->activations), gigabytes(memory->state()), device_of(setup)),
                    .ways = {by_trying(batch.key, divisors_of(batch.value, batch.value)),
                             is_adapter ? by_setting("model.activation_checkpointing", true)
                                        : by_setting("model.activations_checkpoint_granularity", "full"),
                             by_spreading(setup)},
                    .hint = "shorten the sequences, or choose an instance type with more memory on each device"});
}

}  // namespace

Way by_enough_nodes(const Setup& setup) {
  return [setup] {
    const auto memory = memory_on_known_device(setup.with({{std::string(adapter::shard_key), Value()}}));
    return memory && memory->state() > setup.bytes_on_device() ? wider_shards(setup) : std::vector<Fix>{};
  };
}

std::vector<Rule> memory_rules() {
  return {
      {"fit.memory", Severity::error, state_fits},
      {activations_code, Severity::warning, activations_fit},
  };
}

}  // namespace sortie::fit
