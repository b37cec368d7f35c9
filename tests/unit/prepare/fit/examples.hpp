#pragma once

#include <map>
#include <string>

#include "core/config/read.hpp"
#include "prepare/fit/assess.hpp"

namespace sortie::fit {

inline void put(Value& recipe, std::string_view dotted, Value value) {
  Value* place = &recipe;
  for (const auto& step : split(dotted, '.')) place = &place->slot(step);
  *place = std::move(value);
}

/// `changes` is the inside of a YAML map from dotted keys to values.
inline Value changed(Value recipe, const std::string& changes) {
  const Value parsed = config::parse({.name = "changes", .text = "{" + changes + "}"});
  for (const auto& entry : parsed.entries()) put(recipe, entry.key, entry.value);
  return recipe;
}

/// A recipe that breaks no rule. Where it has a shape, that is Llama 3 8B's.
inline Value sound_recipe(Trainer trainer) {
  static const std::map<Trainer, std::string> recipes{
      {Trainer::other, "trainer: {devices: 8}"},
      {Trainer::adapter, R"(trainer: {num_nodes: 2, devices: 8}, use_smp_model: true, exp_manager: {exp_dir: /out},
          model: {model_type: llama_v3, shard_degree: 8, train_batch_size: 1, max_context_width: 8192, fp8: false,
                  do_finetune: false, vocab_size: 128256, hidden_size: 4096, num_hidden_layers: 32,
                  num_attention_heads: 32, num_key_value_heads: 8, intermediate_size: 14336, data: {train_dir: /in}})"},
      {Trainer::custom_adapter, R"(trainer: {num_nodes: 2, devices: 8}, use_smp_model: false,
          model: {model_type: mine, shard_degree: 16, hf_model_name_or_path: lab/mine})"},
      {Trainer::neuron, R"(trainer: {num_nodes: 4, devices: 32}, precision: {type: mixed_precision},
          distributed_strategy: {tensor_model_parallel_size: 32, kv_replicator: 4, zero1: true},
          data: {micro_batch_size: 1, global_batch_size: 64},
          model: {model_config: config.json, num_layers: 32, encoder_seq_length: 4096, qkv_linear: true,
                  fusions: {flash_attention: true}})"},
      {Trainer::nemo, R"(trainer: {num_nodes: 4, devices: 8},
          model: {micro_batch_size: 1, global_batch_size: 96, num_layers: 32, hidden_size: 4096, ffn_hidden_size: 14336,
                  num_attention_heads: 32, num_query_groups: 8, override_vocab_size: 128256, activation: swiglu,
                  share_embeddings_and_output_weights: false, optim: {name: distributed_fused_adam}})"},
      {Trainer::checkpointless, R"(trainer: {num_nodes: 2, devices: 8}, strategy: {tensor_model_parallel_size: 4},
          data: {micro_batch_size: 1, global_batch_size: 48})"},
      {Trainer::llmft, R"(trainer: {num_nodes: 1, devices: 8},
          training_config: {training_args: {micro_train_batch_size: 1, train_batch_size: 16}})"},
      {Trainer::verl, R"(trainer: {num_nodes: 2, devices: 8}, ray_cluster: {worker_nodes: {replicas: 2, gpu: "8"}},
          training_config: {trainer: {nnodes: 2, n_gpus_per_node: 8}, data: {train_batch_size: 64},
                            actor_rollout_ref: {rollout: {n: 4, tensor_model_parallel_size: 2},
                                                actor: {ppo_mini_batch_size: 32, ppo_micro_batch_size_per_gpu: 2}}})"},
  };
  return changed(Value::map(), recipes.at(trainer));
}

inline Hardware usual_hardware(Trainer trainer) {
  return {.instance_type = trainer == Trainer::neuron ? "ml.trn1.32xlarge" : "ml.p5.48xlarge",
          .read_file = [](const std::string& path) -> std::optional<std::string> {
            if (path != "config.json") return std::nullopt;
            return R"({"model_type": "llama", "vocab_size": 128256, "hidden_size": 4096, "num_hidden_layers": 32,
                       "num_attention_heads": 32, "num_key_value_heads": 8, "intermediate_size": 14336})";
          }};
}

inline Findings findings_of(const Value& recipe, Trainer trainer, const Hardware& hardware) {
  Findings findings;
  assess(recipe, trainer, hardware, findings);
  return findings;
}

inline Findings findings_of(Trainer trainer, const std::string& changes, const Hardware& hardware) {
  return findings_of(changed(sound_recipe(trainer), changes), trainer, hardware);
}

inline Findings findings_of(Trainer trainer, const std::string& changes) {
  return findings_of(trainer, changes, usual_hardware(trainer));
}

}  // namespace sortie::fit
