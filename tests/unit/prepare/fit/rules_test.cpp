#include <set>

#include "prepare/fit/examples.hpp"
#include "prepare/fit/rule.hpp"
#include "support/findings.hpp"

namespace sortie::fit {
namespace {

using enum Trainer;
using testing::ElementsAre;
using testing::IsEmpty;

/// Changes to a sound recipe that break one rule, and all that the user is then told.
struct Breach {
  Trainer trainer;
  std::string changes;
  std::string told;  ///< "severity code key: message: hint", without the prefixes `fit.` and `recipe.`
  std::optional<Hardware> hardware;
};

std::string told(const Findings& findings) {
  Strings lines;
  for (const auto& finding : findings) {
    lines.push_back(std::string(name_of(finding.severity)) + " " + replace_all(finding.code, "fit.", "") + " " +
                    replace_all(finding.key, "recipe.", "") + ": " + finding.message + ": " + finding.hint);
  }
  return join(lines, "\n");
}

std::vector<Breach> common_breaches() {
  const std::string args = "training_config.training_args.";
  return {
      {adapter, "model.shard_degree: 0",
       "error bad-number model.shard_degree: 0 is not a count: write a whole number from 1 to 1000000000"},
      {llmft, args + "train_batch_size: [8]",
       "error bad-number training_config.training_args.train_batch_size: a list is not a count: write a whole number "
       "from 1 to 1000000000"},
      {other, "trainer.num_nodes: 1",
       "error too-many-devices trainer.devices: devices 8 is more than the 4 GPUs of ml.g5.12xlarge: use devices 4, or "
       "2 nodes with devices 4",
       Hardware{"ml.g5.12xlarge"}},
      {checkpointless, "",
       "error too-many-devices trainer.devices: devices 8 is more than the 4 GPUs of a node: use devices 4, or 4 nodes "
       "with devices 4",
       Hardware{.devices = 4}},
  };
}

std::vector<Breach> adapter_breaches() {
  const std::string tuning = "model.do_finetune: true, model.hf_model_name_or_path: lab/mine, ";
  return {
      {adapter, "model.shard_degree: 64, model.tensor_model_parallel_degree: 2, trainer.num_nodes: 3",
       "error world-size model.shard_degree: shard_degree 64 x tensor degree 2 needs a multiple of 128 GPUs, and 3 "
       "nodes have 24: use 16 nodes, or shard_degree 12"},
      {adapter,
       "model.shard_degree: 256, model.hidden_size: 8192, model.num_hidden_layers: 80, model.intermediate_size: 28672, "
       "trainer.num_nodes: 1",
       "error world-size model.shard_degree: shard_degree 256 needs a multiple of 256 GPUs, and 1 node has 8: use 32 "
       "nodes, or 2 nodes with shard_degree 16 (activations may not fit), or 3 nodes with shard_degree 24"},
      {adapter, "model.context_parallel_degree: 16",
       "error context-over-shards model.context_parallel_degree: context degree 16 is more than shard_degree 8: use "
       "context_parallel_degree 8, or shard_degree 16"},
      {adapter, "model.tensor_model_parallel_degree: 2, use_smp_model: false",
       "error needs-smp model.tensor_model_parallel_degree: tensor degree 2 needs use_smp_model, which is false: set "
       "use_smp_model to true, or tensor_model_parallel_degree to 1"},
      {custom_adapter, "use_smp_model: null",
       "error custom-model use_smp_model: a custom model cannot run with use_smp_model: set use_smp_model to false"},
      {custom_adapter, "model.hf_model_name_or_path: null, model.do_finetune: false",
       "error missing-path model.hf_model_name_or_path: a custom model is built from this, and it is not set: give a "
       "Hugging Face model's name, or a folder on the nodes"},
      {adapter, tuning + "model.peft.peft_type: lora",
       "error peft use_smp_model: peft_type cannot be used with use_smp_model: set use_smp_model to false"},
      {adapter, "model.peft.peft_type: lora, use_smp_model: false",
       "error peft model.do_finetune: peft_type adapts pretrained weights, and do_finetune is false: set do_finetune "
       "to true, and name the weights in hf_model_name_or_path"},
      {adapter, "model.context_parallel_degree: 4, model.max_context_width: 8196",
       "error context-width model.max_context_width: max_context_width 8196 is not a multiple of 2 x context degree 4 "
       "= 8: use max_context_width 8192, or context_parallel_degree 2"},
      {adapter, "model.fp8: null",
       "error fp8 model.fp8: fp8 is on by default, and the GPUs of ml.p4de.24xlarge lack it: it needs p5, g6 or later: "
       "set fp8 to false",
       Hardware{"ml.p4de.24xlarge"}},
      {adapter, "model.multi_modal: true, model.model_type: mistral",
       "error multi-modal model.multi_modal: multi_modal needs the model_type llama_v3 or llama_v4: set multi_modal to "
       "false"},
      {adapter, "model.multi_modal: true, model.data.use_synthetic_data: true",
       "error multi-modal model.data.use_synthetic_data: multi_modal has no synthetic data: set use_synthetic_data to "
       "false"},
      {adapter, "model.do_finetune: null",
       "error missing-path model.hf_model_name_or_path: do_finetune starts from these weights, and they are not named: "
       "give a Hugging Face model's name, or a folder on the nodes"},
      {adapter, "model.data.train_dir: null",
       "error missing-path model.data.train_dir: the recipe names no training data: give its folder, such as "
       "${paths.inputs.train}, or set use_synthetic_data to true"},
      {adapter, "exp_manager.exp_dir: null",
       "error missing-path exp_manager.exp_dir: the recipe names no folder for logs and checkpoints: give one, such as "
       "${paths.model}"},
      {adapter, tuning + "model.peft.peft_type: lora, use_smp_model: false, exp_manager.checkpoint_dir: 's3://b/c'",
       "error peft exp_manager.checkpoint_dir: with peft_type, checkpoints cannot be written to S3: give a folder on "
       "the nodes, such as ${paths.checkpoints}"},
      {adapter, "model.hidden_size: 4100",
       "warning uneven-split model.hidden_size: hidden_size 4100 is not a multiple of num_attention_heads 32: copy "
       "these sizes from the model's own configuration"},
      {adapter, "model.num_key_value_heads: 5",
       "warning uneven-split model.num_attention_heads: num_attention_heads 32 is not a multiple of "
       "num_key_value_heads 5: copy these sizes from the model's own configuration"},
      {adapter, "model.num_key_value_heads: 1, model.tensor_model_parallel_degree: 2",
       "warning uneven-split model.tensor_model_parallel_degree: num_key_value_heads 1 is not a multiple of tensor "
       "degree 2: use tensor_model_parallel_degree 1"},
      {adapter, "model.num_local_experts: 3, model.expert_model_parallel_degree: 2",
       "warning uneven-split model.expert_model_parallel_degree: num_local_experts 3 is not a multiple of expert "
       "degree 2: use expert_model_parallel_degree 1"},
      {adapter, "model.context_parallel_degree: 3, model.max_context_width: 6144",
       "warning uneven-split model.context_parallel_degree: context degree 3 needs a multiple of 3 GPUs, and 2 nodes "
       "have 16: use 3 nodes, or context_parallel_degree 2"},
      {adapter, "", "error launch-size trainer.num_nodes: num_nodes is 2, and the job starts 3 nodes: use 3 nodes",
       Hardware{.nodes = 3}},
      {adapter, "trainer.devices: 4",
       "error launch-size trainer.devices: devices is 4, and the job starts 8 ranks: use devices 8",
       Hardware{.processes = 8}},
      {adapter, "model.shard_degre: 8",
       "error unknown-key model.shard_degre: the adapter refuses this key: did you mean shard_degree?"},
      {custom_adapter, "notes: mine", "error unknown-key notes: the adapter refuses this key: take it out",
       Hardware{.slurm = true}},
  };
}

std::vector<Breach> memory_breaches() {
  return {
      {adapter, "model.shard_degree: 1",
       "error memory model.shard_degree: each device must hold at least 128.5 GB (weights 16.1 GB, gradients 16.1 GB, "
       "optimizer state 96.4 GB), and a GPU of ml.p5.48xlarge has 85.9 GB: use shard_degree 2"},
      {adapter,
       "model.shard_degree: 8, model.hidden_size: 8192, model.num_hidden_layers: 80, model.intermediate_size: 28672, "
       "trainer.num_nodes: 1",
       "error memory model.shard_degree: each device must hold at least 143.8 GB (weights 18.0 GB, gradients 18.0 GB, "
       "optimizer state 107.8 GB), and a GPU of ml.p5.48xlarge has 85.9 GB: use 2 nodes with shard_degree 16 "
       "(activations may not fit), or 3 nodes with shard_degree 24"},
      {adapter, "model.sharding_strategy: no_shard",
       "error memory model.shard_degree: each device must hold at least 128.5 GB (weights 16.1 GB, gradients 16.1 GB, "
       "optimizer state 96.4 GB), and a GPU of ml.p5.48xlarge has 85.9 GB: use shard_degree 2 with sharding_strategy "
       "hybrid_shard"},
      {adapter, "model.train_batch_size: 16",
       "warning activations model.train_batch_size: activations may take about 119.9 GB beside 16.1 GB of weights, "
       "gradients and optimizer state, and a GPU of ml.p5.48xlarge has 85.9 GB: use train_batch_size 8"},
      {nemo, "model.optim.name: fused_adam",
       "error memory model.tensor_model_parallel_size: each device must hold at least 128.5 GB (weights 16.1 GB, "
       "gradients 16.1 GB, optimizer state 96.4 GB), and a GPU of ml.p5.48xlarge has 85.9 GB: use "
       "tensor_model_parallel_size 2"},
  };
}

std::vector<Breach> megatron_breaches() {
  return {
      {neuron, "distributed_strategy.pipeline_model_parallel_size: 8",
       "error world-size distributed_strategy.tensor_model_parallel_size: tensor degree 32 x pipeline degree 8 needs a "
       "multiple of 256 Neuron cores, and 4 nodes have 128: use 8 nodes, or tensor_model_parallel_size 16, or "
       "pipeline_model_parallel_size 4"},
      {neuron, "data.global_batch_size: 66",
       "error batch-size data.global_batch_size: global_batch_size 66 is not a multiple of 4 data-parallel ranks: use "
       "global_batch_size 64, or 3 nodes"},
      {neuron, "distributed_strategy.tensor_model_parallel_size: 64, distributed_strategy.kv_replicator: 8",
       "error heads distributed_strategy.tensor_model_parallel_size: 32 attention heads is not a multiple of tensor "
       "degree 64: use tensor_model_parallel_size 32"},
      {neuron, "distributed_strategy.kv_replicator: 2",
       "error heads distributed_strategy.kv_replicator: 8 key-value heads x kv_replicator 2 = 16 is not a multiple of "
       "tensor degree 32: use kv_replicator 4, or tensor_model_parallel_size 16"},
      {neuron, "distributed_strategy.kv_replicator: 12",
       "error kv-replicator distributed_strategy.tensor_model_parallel_size: tensor degree 32 is not a multiple of "
       "kv_replicator 12: use kv_replicator 8"},
      {neuron, "distributed_strategy.pipeline_model_parallel_size: 4, model.num_layers: 3",
       "error layers distributed_strategy.pipeline_model_parallel_size: pipeline degree 4 is more than num_layers 3: "
       "use pipeline_model_parallel_size 2"},
      {neuron, "distributed_strategy.pipeline_model_parallel_size: 4, model.num_layers: 30, model_source: megatron",
       "error layers distributed_strategy.pipeline_model_parallel_size: num_layers 30 is not a multiple of pipeline "
       "degree 4: use pipeline_model_parallel_size 2"},
      {neuron, "distributed_strategy.context_parallel_size: 2",
       "error ring-attention distributed_strategy.context_parallel_size: context degree 2 needs ring_attention on and "
       "flash_attention off: set ring_attention to true and flash_attention to false, or context_parallel_size to 1"},
      {neuron, "trainer.accumulate_grad_batches: 4",
       "error accumulation trainer.accumulate_grad_batches: accumulate_grad_batches 4 is refused: this trainer "
       "accumulates up to global_batch_size by itself: use accumulate_grad_batches 1"},
      {nemo, "model.context_parallel_size: 3",
       "error world-size model.context_parallel_size: context degree 3 needs a multiple of 3 GPUs, and 4 nodes have "
       "32: use 3 nodes, or context_parallel_size 2"},
      {nemo, "model.micro_batch_size: 2",
       "error batch-size model.global_batch_size: global_batch_size 96 is not a multiple of micro_batch_size 2 x 32 "
       "data-parallel ranks = 64: use global_batch_size 64, or micro_batch_size 1, or 3 nodes"},
      {nemo, "model.tensor_model_parallel_size: 16",
       "error heads model.tensor_model_parallel_size: num_query_groups 8 is not a multiple of tensor degree 16: use "
       "tensor_model_parallel_size 8"},
      {nemo, "model.pipeline_model_parallel_size: 4, model.num_layers: 30",
       "warning uneven-split model.pipeline_model_parallel_size: num_layers 30 is not a multiple of pipeline degree 4: "
       "use pipeline_model_parallel_size 2"},
      {checkpointless, "strategy.expert_model_parallel_size: 8",
       "error world-size strategy.expert_model_parallel_size: expert degree 8 x tensor degree 4 needs a multiple of 32 "
       "GPUs, and 2 nodes have 16: use 4 nodes, or expert_model_parallel_size 4, or tensor_model_parallel_size 2"},
      {checkpointless, "trainer.num_nodes: 5",
       "error batch-size data.global_batch_size: global_batch_size 48 is not a multiple of 10 data-parallel ranks: use "
       "global_batch_size 50, or 4 nodes"},
  };
}

std::vector<Breach> post_training_breaches() {
  const std::string actor = "training_config.actor_rollout_ref.actor.";
  const std::string rollout = "training_config.actor_rollout_ref.rollout.";
  const std::string args = "training_config.training_args.";
  return {
      {llmft, args + "micro_train_batch_size: 32",
       "error batch-size training_config.training_args.micro_train_batch_size: micro_train_batch_size 32 is more than "
       "train_batch_size 16: use micro_train_batch_size 2, or train_batch_size 256"},
      {llmft, "trainer.num_nodes: 3",
       "warning uneven-batch training_config.training_args.train_batch_size: train_batch_size 16 is not a multiple of "
       "24 GPUs: use train_batch_size 24, or 2 nodes"},
      {llmft, "elastic_policy.is_elastic: true, scale_config: {2: {}, 3: {}}",
       "warning uneven-batch scale_config.3.training_config.training_args.train_batch_size: train_batch_size 16 is not "
       "a multiple of 24 GPUs: use train_batch_size 24"},
      {verl, "ray_cluster.worker_nodes.replicas: 1",
       "warning ray-gpus ray_cluster.worker_nodes.replicas: nnodes 2 x n_gpus_per_node 8 needs 16 GPUs, and the Ray "
       "pods have 8: use worker_nodes.replicas 2"},
      {verl, "trainer.num_nodes: 4",
       "warning node-count training_config.trainer.nnodes: nnodes is 2, and the job starts 4 nodes: use nnodes 4 with "
       "worker_nodes.replicas 4, or 2 nodes"},
      {verl, "training_config.data.train_batch_size: 33",
       "error batch-size training_config.data.train_batch_size: train_batch_size 33 x rollout.n 4 = 132 is not a "
       "multiple of 16 GPUs: use train_batch_size 32"},
      {verl, "training_config.data.train_batch_size: 33, " + actor + "strategy: megatron",
       "error batch-size training_config.data.train_batch_size: train_batch_size 33 x rollout.n 4 = 132 is not a "
       "multiple of ppo_micro_batch_size_per_gpu 2 x 16 data-parallel ranks = 32: use train_batch_size 32"},
      {verl, "training_config.data.train_batch_size: 16",
       "error batch-size training_config.actor_rollout_ref.actor.ppo_mini_batch_size: ppo_mini_batch_size 32 is more "
       "than train_batch_size 16: use ppo_mini_batch_size 16, or train_batch_size 32"},
      {verl, rollout + "tensor_model_parallel_size: 32",
       "error world-size training_config.actor_rollout_ref.rollout.tensor_model_parallel_size: "
       "rollout.tensor_model_parallel_size 32 needs a multiple of 32 GPUs, and 2 nodes have 16: use 4 nodes with "
       "nnodes 4 and worker_nodes.replicas 4, or rollout.tensor_model_parallel_size 16"},
      {verl, actor + "ppo_mini_batch_size: 2",
       "error batch-size training_config.actor_rollout_ref.actor.ppo_mini_batch_size: ppo_mini_batch_size 2 x "
       "rollout.n 4 over 16 data-parallel ranks gives each 0 samples: use ppo_mini_batch_size 8"},
      {verl, actor + "ppo_micro_batch_size_per_gpu: 3",
       "error batch-size training_config.actor_rollout_ref.actor.ppo_mini_batch_size: ppo_mini_batch_size 32 x "
       "rollout.n 4 over 16 data-parallel ranks gives each 8 samples, which is not a multiple of "
       "ppo_micro_batch_size_per_gpu 3: use ppo_mini_batch_size 36, or ppo_micro_batch_size_per_gpu 2"},
      {verl, actor + "strategy: megatron, " + actor + "megatron.expert_model_parallel_size: 32",
       "error world-size training_config.actor_rollout_ref.actor.megatron.expert_model_parallel_size: expert degree 32 "
       "needs a multiple of 32 GPUs, and 2 nodes have 16: use 4 nodes with nnodes 4 and worker_nodes.replicas 4, or "
       "megatron.expert_model_parallel_size 16"},
  };
}

std::vector<Breach> breaches() {
  std::vector<Breach> all;
  for (const auto& some :
       {common_breaches(), adapter_breaches(), memory_breaches(), megatron_breaches(), post_training_breaches()})
    all.append_range(some);
  return all;
}

Hardware hardware_of(const Breach& breach) { return breach.hardware.value_or(usual_hardware(breach.trainer)); }

TEST(Rules, SayWhatIsWrongAndWhatWorks) {
  for (const auto& breach : breaches()) {
    EXPECT_EQ(told(findings_of(breach.trainer, breach.changes, hardware_of(breach))), breach.told) << breach.changes;
  }
}

TEST(Rules, AreEachBrokenByAnExample) {
  std::set<decltype(Rule::find)> broken;
  for (const auto& breach : breaches()) {
    const Value recipe = changed(sound_recipe(breach.trainer), breach.changes);
    const Hardware hardware = hardware_of(breach);
    for (const Rule& rule : rules_for(breach.trainer).rules) {
      Faults faults;
      rule.find(fit::Setup(recipe, breach.trainer, hardware), faults);
      if (!faults.empty()) broken.insert(rule.find);
    }
  }
  for (const auto trainer : {other, adapter, custom_adapter, neuron, nemo, checkpointless, llmft, verl}) {
    EXPECT_THAT(findings_of(trainer, ""), IsEmpty());
    for (const Rule& rule : rules_for(trainer).rules) EXPECT_TRUE(broken.contains(rule.find)) << rule.code;
  }
}

TEST(Rules, LeaveAloneWhatTheTrainersAccept) {
  const std::string actor = "training_config.actor_rollout_ref.actor.";
  const std::vector<std::pair<Trainer, std::string>> accepted{
      {adapter, "model.shard_degree: '16', model.tensor_model_parallel_degree: null, trainer.devices: auto"},
      {adapter, "model.data.train_dir: null, model.data.use_synthetic_data: true"},
      {adapter, "model.data.train_dir: [/a, /b], model.fp8: true, extra: 1"},
      {custom_adapter, "model.my_own_key: 1"},
      {neuron, "distributed_strategy.pipeline_model_parallel_size: 4, model.num_layers: 30"},
      {neuron, "model.model_config: elsewhere.json, distributed_strategy.kv_replicator: 1"},
      {llmft, "trainer.num_nodes: 3, training_config.training_args.uneven_batch.use_uneven_batch: true"},
      {verl, "training_config.data.train_batch_size: 16, " + actor + "use_dynamic_bsz: true"},
      {verl, "training_config: {data: {train_batch_size: 3}, trainer: {nnodes: 2}}"},
      {verl, "training_config.data.train_batch_size: 33, training_config.global_profiler: {}, " + actor +
                 "use_dynamic_bsz: true"},
      {other, "trainer: {devices: many, num_nodes: -1}"},
  };
  for (const auto& [trainer, changes] : accepted) EXPECT_THAT(findings_of(trainer, changes), IsEmpty()) << changes;
}

TEST(Fp8, IsIgnoredWithoutSmpAndWorksOnAda) {
  EXPECT_THAT(findings_of(adapter, "model.fp8: true, use_smp_model: false", {"p4de.24xlarge"}), IsEmpty());
  EXPECT_THAT(findings_of(adapter, "model.fp8: true", {"g6e.48xlarge"}), IsEmpty());
}

TEST(Trainium2, PairsItsCoresUnlessToldNotTo) {
  EXPECT_THAT(findings_of(other, "trainer: {devices: 128}", {"trn2.48xlarge"}),
              ElementsAre(IsError("fit.too-many-devices", "recipe.trainer.devices")));
  EXPECT_THAT(findings_of(other, "trainer: {devices: 128, lnc: 1}", {"trn2.48xlarge"}), IsEmpty());
}

TEST(UnknownHardware, SkipsOnlyTheRulesThatNeedIt) {
  EXPECT_THAT(findings_of(adapter, "trainer.devices: 12, trainer.num_nodes: 1, model.fp8: true", {}),
              ElementsAre(IsError("fit.world-size", "recipe.model.shard_degree")));
}

}  // namespace
}  // namespace sortie::fit
