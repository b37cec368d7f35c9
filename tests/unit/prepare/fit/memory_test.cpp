#include "prepare/fit/memory.hpp"

#include "prepare/fit/examples.hpp"
#include "support/findings.hpp"

namespace sortie::fit {
namespace {

using enum Trainer;

constexpr Count llama_8b = 8'030'261'248;

Value estimate_of(Trainer trainer, const std::string& changes) {
  Findings findings;
  return assess(changed(sound_recipe(trainer), changes), trainer, usual_hardware(trainer), findings).estimate;
}

Count bytes_of(Trainer trainer, const std::string& changes) {
  return estimate_of(trainer, changes)["bytes_per_device"].integer();
}

TEST(Parameters, AreThoseOfThePublishedModels) {
  EXPECT_EQ(parameters_of({128256, 4096, 32, 32, 8, 14336}), llama_8b);
  EXPECT_EQ(parameters_of({128256, 8192, 80, 64, 8, 28672}), 70'553'706'496);
  EXPECT_EQ(parameters_of({128256, 16384, 126, 128, 8, 53248}), 405'853'388'800);
  EXPECT_EQ(parameters_of({128256, 2048, 16, 32, 8, 8192, 1, true}), 1'235'814'400);
  EXPECT_EQ(parameters_of({32000, 4096, 32, 32, 8, 14336}), 7'241'732'096);
  EXPECT_EQ(parameters_of({32000, 4096, 32, 32, 8, 14336, 8}), 46'702'792'704);
  EXPECT_EQ(parameters_of({32768, 6144, 56, 48, 8, 16384, 8}), 140'630'071'296);
}

TEST(Parameters, AreReadFromEachTrainersOwnKeys) {
  for (const auto trainer : {adapter, neuron, nemo})
    EXPECT_EQ(estimate_of(trainer, "")["parameters"].integer(), llama_8b);
  EXPECT_EQ(estimate_of(adapter, "model.num_key_value_heads: null")["parameters"].integer(), 8'835'567'616);
}

TEST(ModelState, IsThatOfFigureOneOfTheZeroPaper) {
  // A vocabulary that brings the count to the paper's 7.5 billion.
  const ModelShape shape{7'492'994, 1000, 1, 1, 1, 1001, 1, true};
  ASSERT_EQ(parameters_of(shape), 7'500'000'000);
  const auto state = [&](Sharded sharded) {
    return memory_of({.shape = shape, .sharded = sharded, .shards = 64})->state();
  };
  EXPECT_EQ(state(Sharded::nothing), 120'000'000'000);
  EXPECT_EQ(state(Sharded::optimizer), 31'406'250'000);
  EXPECT_EQ(state(Sharded::gradients), 16'640'625'000);
  EXPECT_EQ(state(Sharded::weights), 1'875'000'000);
  EXPECT_EQ(gigabytes(state(Sharded::optimizer)), "31.4 GB");
}

TEST(ModelState, FollowsTheAdaptersShardingStrategy) {
  EXPECT_EQ(bytes_of(adapter, ""), 16 * llama_8b / 8);
  EXPECT_EQ(bytes_of(adapter, "model.tensor_model_parallel_degree: 2"), 16 * llama_8b / 16);
  EXPECT_EQ(bytes_of(adapter, "model.sharding_strategy: full_shard"), 16 * llama_8b / 16);
  EXPECT_EQ(bytes_of(adapter, "model.sharding_strategy: no_shard"), 16 * llama_8b);
  EXPECT_EQ(bytes_of(adapter, "model.sharding_strategy: shard_grad_op"), 2 * llama_8b + 14 * llama_8b / 16);
  EXPECT_EQ(bytes_of(adapter, "model.sharding_strategy: _hybrid_shard_zero2"), 2 * llama_8b + 14 * llama_8b / 8);
  EXPECT_EQ(bytes_of(adapter, "model.dpo.enabled: true"), 18 * llama_8b / 8);
}

TEST(ModelState, SpreadsOnlyTheExpertsOverTheExpertDegree) {
  constexpr Count experts = Count{32} * 3 * 4096 * 14336 * 8;
  const std::string mixtral = "model.vocab_size: 32000, model.num_local_experts: 8, ";
  EXPECT_EQ(bytes_of(adapter, mixtral + "model.expert_model_parallel_degree: 2"),
            16 * (46'702'792'704 - experts / 2) / 8);
}

TEST(ModelState, FollowsThePrecision) {
  EXPECT_EQ(estimate_of(adapter, "model.precision: 32")["weight_bytes"].integer(), 4 * llama_8b / 8);
  EXPECT_EQ(bytes_of(neuron, ""), (4 * llama_8b + 12 * llama_8b / 4) / 32);
  EXPECT_EQ(bytes_of(neuron, "precision.type: bf16SR, distributed_strategy.zero1: false"), 8 * llama_8b / 32);
}

TEST(ModelState, FollowsPipelinesFsdpAndOffloadingInNemo) {
  EXPECT_EQ(bytes_of(nemo, "model.pipeline_model_parallel_size: 4"), (4 * llama_8b + 12 * llama_8b / 8) / 4);
  EXPECT_EQ(bytes_of(nemo, "model.fsdp: true"), 16 * llama_8b / 32);
  EXPECT_EQ(estimate_of(nemo, "model.fsdp: true, model.fsdp_cpu_offload: true")["bytes_per_device"], Value(0));
}

TEST(Lora, TrainsOnlyItsAdapters) {
  constexpr Count adapters = 83'886'080;  // rank 32 on every linear layer
  const Value estimate = estimate_of(adapter, "model.peft.peft_type: lora");
  EXPECT_EQ(estimate["trainable_parameters"].integer(), adapters);
  EXPECT_EQ(estimate["bytes_per_device"].integer(), (2 * llama_8b + 16 * adapters) / 8);
  const Value narrow = estimate_of(adapter, "model.peft: {peft_type: lora, rank: 8, target_modules: [q_proj, v_proj]}");
  EXPECT_EQ(narrow["trainable_parameters"].integer(), 3'407'872);
}

TEST(Qlora, KeepsTheLinearLayersInFourBits) {
  constexpr Count linear = 6'979'321'856;
  EXPECT_EQ(bytes_of(adapter, "model.peft.peft_type: lora") - bytes_of(adapter, "model.peft.peft_type: qlora_4bit"),
            linear * 3 / 2 / 8);
}

TEST(Activations, ShrinkWithCheckpointingAndOffloadingAndStayOutOfTheBound) {
  const auto activations = [](const std::string& changes) {
    EXPECT_EQ(bytes_of(adapter, changes), bytes_of(adapter, ""));
    return estimate_of(adapter, changes)["rough_activation_bytes"].integer();
  };
  EXPECT_GT(activations("model.activation_checkpointing: false"), activations(""));
  EXPECT_LT(activations("model.offload_activations: true"), activations(""));
  EXPECT_EQ(activations("model.context_parallel_degree: 2") * 2, activations(""));
}

TEST(AnUnknownShape, GivesNoEstimate) {
  for (const char* changes : {"model.hidden_size: null", "model.model_type: deepseek_r1", "model.multi_modal: true"}) {
    EXPECT_TRUE(estimate_of(adapter, changes).is_null()) << changes;
  }
  EXPECT_TRUE(estimate_of(neuron, "model.model_config: elsewhere.json").is_null());
  EXPECT_TRUE(estimate_of(nemo, "model.override_vocab_size: null").is_null());
  EXPECT_TRUE(estimate_of(llmft, "").is_null());
}

TEST(TheEstimate, IsAlsoToldInWords) {
  Findings findings;
  EXPECT_THAT(assess(sound_recipe(adapter), adapter, usual_hardware(adapter), findings).lines,
              testing::ElementsAre("8,030,261,248 parameters",
                                   "at least 16.1 GB on each GPU, of 85.9 GB: weights 2.0 GB, gradients 2.0 GB, "
                                   "optimizer state 12.0 GB",
                                   "roughly 7.5 GB more for activations"));
}

}  // namespace
}  // namespace sortie::fit
