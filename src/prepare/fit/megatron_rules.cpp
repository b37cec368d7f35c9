// From Megatron-Core (parallel_state.py, num_microbatches_calculator.py, transformer_config.py),
// neuronx-distributed-training of Neuron 2.26 and neuronx-distributed 2.29.

#include <fmt/format.h>

#include "core/config/path.hpp"
#include "prepare/fit/megatron_degrees.hpp"

namespace sortie::fit {
namespace {

constexpr std::string_view replicator_key = "distributed_strategy.kv_replicator";
constexpr std::string_view accumulation_key = "trainer.accumulate_grad_batches";
constexpr std::string_view layers_key = "model.num_layers";

std::string_view section_of_degrees(Trainer trainer) {
  switch (trainer) {
    case Trainer::neuron:
      return "distributed_strategy";
    case Trainer::checkpointless:
      return "strategy";
    case Trainer::verl:
      return "training_config.actor_rollout_ref.actor.megatron";
    default:
      return "model";
  }
}

std::string megatron_batch_key(Trainer trainer, std::string_view name) {
  return config::child_key(trainer == Trainer::nemo ? "model" : "data", name);
}

void megatron_batch_splits_evenly(const Setup& setup, Faults& faults) {
  must_split_batch(setup, {chosen(setup, megatron_batch_key(setup.trainer(), "global_batch_size"))},
                   data_parallel_ranks(setup, megatron_degrees(setup).group()),
                   chosen(setup, megatron_batch_key(setup.trainer(), "micro_batch_size")), faults);
}

void neuron_degrees_divide_the_world(const Setup& setup, Faults& faults) {
  must_divide_world(setup, megatron_degrees(setup).group(), faults);
}

void neuron_heads_split_evenly(const Setup& setup, Faults& faults) {
  const Term tensor = megatron_degrees(setup).tensor;
  const Term heads{"attention heads", count_of(setup.model_config()["num_attention_heads"])};
  const Term shared_heads{"key-value heads", count_of(setup.model_config()["num_key_value_heads"])};
  must_divide({tensor}, {heads}, faults);
  must_divide({tensor}, {shared_heads, degree(setup, replicator_key)}, faults);
}

void replicas_divide_the_tensor_group(const Setup& setup, Faults& faults) {
  if (!setup.flag("model.qkv_linear")) return;
  must_divide({degree(setup, replicator_key)}, {megatron_degrees(setup).tensor}, faults);
}

void stages_divide_the_layers(const Setup& setup, Faults& faults) {
  must_divide({megatron_degrees(setup).pipeline}, {given(setup, layers_key)}, faults);
}

void neuron_stages_have_layers(const Setup& setup, Faults& faults) {
  if (setup.at("model_source").text() == "megatron") {
    stages_divide_the_layers(setup, faults);
  } else {
    must_not_exceed(megatron_degrees(setup).pipeline, given(setup, layers_key), faults);
  }
}

void context_has_ring_attention(const Setup& setup, Faults& faults) {
  const std::string ring_key = "model.fusions.ring_attention";
  const std::string flash_key = "model.fusions.flash_attention";
  const Term context = megatron_degrees(setup).context;
  if (context.value <= 1 || (setup.flag(ring_key) && !setup.flag(flash_key))) return;
  faults.push_back({.key = context.key,
                    .message = spelled({context}) + " needs ring_attention on and flash_attention off",
                    .ways = {by_setting({{ring_key, true}, {flash_key, false}}), by_setting(context.key, 1)}});
}

void lightning_does_not_accumulate(const Setup& setup, Faults& faults) {
  if (setup.count(accumulation_key) <= 1) return;
  faults.push_back({.key = std::string(accumulation_key),
                    .message = spelled({chosen(setup, accumulation_key)}) +
                               " is refused: this trainer accumulates up to global_batch_size by itself",
                    .ways = {by_setting(accumulation_key, 1)}});
}

void nemo_heads_split_evenly(const Setup& setup, Faults& faults) {
  const Term groups = given(setup, "model.num_query_groups");
  const Term tensor = megatron_degrees(setup).tensor;
  const auto before = faults.size();
  must_divide({tensor}, {groups}, faults);
  if (faults.size() == before) must_divide({tensor}, {given(setup, "model.num_attention_heads")}, faults);
}

Strings counts_of(Trainer trainer, std::initializer_list<std::string_view> more) {
  Strings keys = megatron_degree_keys(trainer);
  keys.append_range(
      Strings{megatron_batch_key(trainer, "global_batch_size"), megatron_batch_key(trainer, "micro_batch_size")});
  for (const auto key : more) keys.emplace_back(key);
  return keys;
}

}  // namespace

Strings megatron_degree_keys(Trainer trainer) {
  Strings keys;
  for (const char* name : {"tensor_model", "pipeline_model", "context", "expert_model", "expert_tensor"}) {
    keys.push_back(fmt::format("{}.{}_parallel_size", section_of_degrees(trainer), name));
  }
  return keys;
}

MegatronDegrees megatron_degrees(const Setup& setup) {
  const Strings keys = megatron_degree_keys(setup.trainer());
  const Term tensor = degree(setup, keys[0], "tensor degree");
  return {.tensor = tensor,
          .pipeline = degree(setup, keys[1], "pipeline degree"),
          .context = degree(setup, keys[2], "context degree"),
          .expert = degree(setup, keys[3], "expert degree"),
          .expert_tensor = setup.at(keys[4]).is_null() ? tensor : degree(setup, keys[4], "expert tensor degree")};
}

void megatron_degrees_divide_the_world(const Setup& setup, Faults& faults) {
  const auto degrees = megatron_degrees(setup);
  must_divide_world(setup, degrees.group(), faults);
  // Otherwise the second rule would only repeat the first.
  const bool own_tensor_degree = degrees.expert_tensor.value > 1 && degrees.expert_tensor.key != degrees.tensor.key;
  if (degrees.expert.value > 1 || own_tensor_degree) {
    must_divide_world(setup, {degrees.expert, degrees.expert_tensor, degrees.pipeline}, faults);
  }
}

RuleBook neuron_rules() {
  using enum Severity;
  return {{
              {"fit.world-size", error, neuron_degrees_divide_the_world},
              {"fit.batch-size", error, megatron_batch_splits_evenly},
              {"fit.heads", error, neuron_heads_split_evenly},
              {"fit.kv-replicator", error, replicas_divide_the_tensor_group},
              {"fit.layers", error, neuron_stages_have_layers},
              {"fit.ring-attention", error, context_has_ring_attention},
              {"fit.accumulation", error, lightning_does_not_accumulate},
          },
          counts_of(Trainer::neuron, {replicator_key, layers_key})};
}

RuleBook nemo_rules() {
  using enum Severity;
  return {{
              {"fit.world-size", error, megatron_degrees_divide_the_world},
              {"fit.batch-size", error, megatron_batch_splits_evenly},
              {"fit.heads", error, nemo_heads_split_evenly},
              {"fit.uneven-split", warning, stages_divide_the_layers},
          },
          counts_of(Trainer::nemo, {layers_key, "model.num_query_groups", "model.num_attention_heads"})};
}

RuleBook checkpointless_rules() {
  using enum Severity;
  return {{
              {"fit.world-size", error, megatron_degrees_divide_the_world},
              {"fit.batch-size", error, megatron_batch_splits_evenly},
          },
          counts_of(Trainer::checkpointless, {})};
}

}  // namespace sortie::fit
