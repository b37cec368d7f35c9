#include <algorithm>
#include <array>

#include "prepare/fit/adapter_keys.hpp"
#include "prepare/fit/megatron_degrees.hpp"
#include "prepare/fit/memory.hpp"

namespace sortie::fit {
namespace {

/// As the adapter and Hugging Face name them. Qwen 2 adds attention biases, which are too few to matter.
constexpr std::array known_model_types{
    "llama_v2", "llama_v3", "deepseek_r1_llama_v3", "deepseek_r1_qwen_v2", "llama", "qwen2", "mistral", "mixtral"};

constexpr BytesPerParameter single_precision{.weights = 4, .gradients = 4, .optimizer = 8};
/// No master copy, and Adam's two moments in 16 bits: the least that any setting takes.
constexpr BytesPerParameter half_precision_throughout{.weights = 2, .gradients = 2, .optimizer = 4};

struct Strategy {
  std::string_view name;
  Sharded sharded;
  bool by_shard_degree;  ///< else over every data-parallel rank
};

constexpr std::array fsdp_strategies{
    Strategy{"no_shard", Sharded::nothing, false},
    Strategy{"shard_grad_op", Sharded::gradients, false},
    Strategy{"_hybrid_shard_zero2", Sharded::gradients, true},
    Strategy{"full_shard", Sharded::weights, false},
    Strategy{"hybrid_shard", Sharded::weights, true},
};

Count count_or(const Value& value, Count absent) { return value.is_null() ? absent : count_of(value); }

BytesPerParameter bytes_for(const Value& precision) {
  return precision.integer() == 32 || precision.text().starts_with("32") ? single_precision : BytesPerParameter{};
}

/// How many ranks can share the state of one part of the model. Rounded up, so that the estimate stays a lower bound.
Count ranks_beside(const Setup& setup, const Terms& degrees) {
  const Count group = product(degrees);
  return group == 0 ? 0 : rounded_up(setup.world(), group);
}

ModelShape hugging_face_shape(const Value& model) {
  const Value& type = model["model_type"];
  if (!type.is_null() && !std::ranges::contains(known_model_types, type.text())) return {};
  const Count heads = count_of(model["num_attention_heads"]);
  return {.vocabulary = count_of(model["vocab_size"]),
          .hidden = count_of(model["hidden_size"]),
          .layers = count_of(model["num_hidden_layers"]),
          .heads = heads,
          .key_value_heads = count_or(model["num_key_value_heads"], heads),
          .feed_forward = count_of(model["intermediate_size"]),
          .experts = count_or(model["num_local_experts"], 1),
          .tied_embeddings = model["tie_word_embeddings"].boolean()};
}

std::optional<Layout> adapter_layout(const Setup& setup) {
  using namespace adapter;
  const Value& name = setup.at(strategy_key);
  const auto strategy =
      std::ranges::find(fsdp_strategies, name.is_null() ? "hybrid_shard" : name.text(), &Strategy::name);
  if (strategy == fsdp_strategies.end() || setup.flag("model.multi_modal")) return std::nullopt;

  const Term tensor = degree(setup, tensor_key);
  const Term expert = degree(setup, expert_key);
  const Value& precision = setup.at("model.precision");
  Layout layout{.shape = hugging_face_shape(setup.at("model")),
                .bytes = bytes_for(precision.is_null() ? setup.at("trainer.precision") : precision),
                .sharded = strategy->sharded,
                .shards = ranks_beside(setup, {tensor}),
                .tensor = tensor.value,
                .context = setup.count(context_key, 1),
                .reference_model = setup.flag("model.dpo.enabled"),
                .batch = chosen(setup, "model.train_batch_size", 2),
                .sequence = setup.count(width_key, default_width),
                .recomputes_layers = setup.flag("model.activation_checkpointing", true),
                .activations_offloaded = setup.flag("model.offload_activations")};
  const bool has_shard_groups = strategy->by_shard_degree && !setup.at(shard_key).is_null();
  if (has_shard_groups) layout.shards = setup.count(shard_key);
  // Sharding over every rank already counts those that hold the other experts.
  if (has_shard_groups || layout.sharded != Sharded::weights) layout.expert = expert.value;
  if (const Value& peft = setup.at(peft_key); !peft.is_null()) {
    layout.lora = {.rank = setup.count("model.peft.rank", 32),
                   .targets = setup.at("model.peft.target_modules").texts(),
                   .quantized = peft.text() == "qlora_4bit"};
  }
  return layout;
}

Layout megatron_layout(const Setup& setup, const ModelShape& shape, std::string_view batch_key) {
  const auto degrees = megatron_degrees(setup);
  return {.shape = shape,
          .shards = ranks_beside(setup, {degrees.tensor, degrees.pipeline}),
          .tensor = degrees.tensor.value,
          .pipeline = degrees.pipeline.value,
          .expert = degrees.expert.value,
          .context = degrees.context.value,
          .batch = chosen(setup, batch_key),
          .sequence = setup.count("model.encoder_seq_length"),
          .recomputes_layers = setup.at("model.activations_checkpoint_granularity").text() == "full"};
}

std::optional<Layout> neuron_layout(const Setup& setup) {
  ModelShape shape = hugging_face_shape(setup.model_config());
  // The recipe's values replace the file's.
  shape.layers = setup.count("model.num_layers", shape.layers);
  shape.hidden = setup.count("model.hidden_size", shape.hidden);
  Layout layout = megatron_layout(setup, shape, "data.micro_batch_size");
  const std::string& precision = setup.at("precision.type").text();
  if (precision != "mixed_precision") layout.bytes = precision == "fp32" ? single_precision : half_precision_throughout;
  if (setup.flag("distributed_strategy.zero1", true)) layout.sharded = Sharded::optimizer;
  if (setup.at("model_alignment_strategy").contains("peft")) {
    layout.lora = {.rank = setup.count("model_alignment_strategy.peft.lora_rank"),
                   .targets = setup.at("model_alignment_strategy.peft.target_modules").texts()};
  }
  return layout;
}

std::optional<Layout> nemo_layout(const Setup& setup) {
  // Other activations have two feed-forward matrices, not three.
  if (!setup.at("model.activation").text().ends_with("glu") || !setup.at("model.peft").is_null()) return std::nullopt;
  const Count heads = setup.count("model.num_attention_heads");
  const ModelShape shape{.vocabulary = setup.count("model.override_vocab_size"),  // else only the tokenizer knows
                         .hidden = setup.count("model.hidden_size"),
                         .layers = setup.count("model.num_layers"),
                         .heads = heads,
                         .key_value_heads = setup.count("model.num_query_groups", heads),
                         .feed_forward = setup.count("model.ffn_hidden_size"),
                         .experts = setup.count("model.num_moe_experts", 1),
                         .tied_embeddings = setup.flag("model.share_embeddings_and_output_weights", true)};
  Layout layout = megatron_layout(setup, shape, "model.micro_batch_size");
  layout.bytes = bytes_for(setup.at("trainer.precision"));
  if (setup.at("model.optim.name").text().contains("distributed")) layout.sharded = Sharded::optimizer;
  if (setup.flag("model.fsdp")) {
    layout.sharded = setup.at("model.fsdp_sharding_strategy").text() == "grad" ? Sharded::gradients : Sharded::weights;
    layout.state_offloaded = setup.flag("model.fsdp_cpu_offload");
  }
  return layout;
}

}  // namespace

std::optional<Layout> layout_of(const Setup& setup) {
  switch (setup.trainer()) {
    case Trainer::adapter:
      return adapter_layout(setup);
    case Trainer::neuron:
      return neuron_layout(setup);
    case Trainer::nemo:
      return nemo_layout(setup);
    default:
      return std::nullopt;
  }
}

}  // namespace sortie::fit
