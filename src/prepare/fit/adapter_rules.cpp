// From sagemaker-hyperpod-training-adapter-for-nemo 1.4.0: conf/config_schemas.py, sagemaker_base_model.py,
// utils/train_utils.py and utils/callbacks/checkpoint.py.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/catalog/instances.hpp"
#include "core/config/path.hpp"
#include "prepare/fit/adapter_keys.hpp"
#include "prepare/fit/arithmetic.hpp"

namespace sortie::fit {
namespace {

using namespace adapter;

constexpr std::string_view smp_key = "use_smp_model";
constexpr std::string_view finetune_key = "model.do_finetune";
constexpr std::string_view weights_key = "model.hf_model_name_or_path";
constexpr std::string_view synthetic_key = "model.data.use_synthetic_data";
constexpr std::string_view multi_modal_key = "model.multi_modal";

constexpr std::string_view top_keys =
    "distributed_backend exp_manager log_perf_metrics model name run trainer use_smp_model";
constexpr std::string_view model_keys =
    "activation_checkpointing activation_loading_horizon auto_wrap_policy backward_fetch_policy "
    "context_parallel_degree data delayed_param do_finetune dpo expert_model_parallel_degree forward_prefetch fp8 "
    "fp8_amax_compute_algo fp8_amax_history_len fsdp global_token_shuffle gpu_affinity grad_clip hf_access_token "
    "hf_model_name_or_path hidden_size initializer_range intermediate_size layernorm_epsilon limit_all_gathers "
    "log_reduced_training_loss lr_decay_iters max_context_width max_position_embeddings max_window_layers model_type "
    "moe moe_all_to_all_dispatcher moe_load_balancing multi_modal nsys_profile num_attention_heads "
    "num_experts_per_tok num_hidden_layers num_key_value_heads num_local_experts nvte_attn_backend "
    "offload_activations optim peft precision rms_norm_eps rope_scaling rope_theta seed shard_degree "
    "sharding_strategy sliding_window tensor_model_parallel_degree tie_word_embeddings train_batch_size "
    "use_flash_attention use_orig_param use_sliding_window val_batch_size viztracer vocab_size";

/// Transformer Engine needs compute capability 8.9, which all later families have.
constexpr std::array families_without_fp8{"g4dn", "g5", "p2", "p3", "p3dn", "p4d", "p4de"};

Term shards(const Setup& setup) { return degree(setup, shard_key); }
Term tensor(const Setup& setup) { return degree(setup, tensor_key, "tensor degree"); }
Term expert(const Setup& setup) { return degree(setup, expert_key, "expert degree"); }
Term context(const Setup& setup) { return degree(setup, context_key, "context degree"); }
bool uses_smp(const Setup& setup) { return setup.flag(smp_key, true); }
bool uses_peft(const Setup& setup) { return !setup.at(peft_key).is_null(); }

void degrees_divide_the_world(const Setup& setup, Faults& faults) {
  must_divide_world(setup, {shards(setup), tensor(setup), expert(setup)}, faults);
  if (!faults.empty()) faults.back().ways.push_back(by_enough_nodes(setup));
}

void context_is_within_a_shard_group(const Setup& setup, Faults& faults) {
  must_not_exceed(context(setup), shards(setup), faults);
}

void split_layers_have_smp(const Setup& setup, Faults& faults) {
  for (const auto& term : {tensor(setup), expert(setup)}) {
    if (term.value <= 1 || uses_smp(setup)) continue;
    faults.push_back({.key = term.key,
                      .message = spelled({term}) + " needs use_smp_model, which is false",
                      .ways = {by_setting(smp_key, true), by_setting(term.key, 1)}});
  }
}

/// Without SMP (SageMaker's model parallel library), sharding is the only way to split a model.
Way by_leaving_smp(const Setup& setup) {
  Fix fix{{std::string(smp_key), false}};
  for (const auto& term : {tensor(setup), expert(setup)}) {
    if (term.value > 1) fix.push_back({term.key, 1});
  }
  return by_setting(std::move(fix));
}

void custom_model_has_no_smp(const Setup& setup, Faults& faults) {
  if (!uses_smp(setup)) return;
  faults.push_back({std::string(smp_key), "a custom model cannot run with use_smp_model", {by_leaving_smp(setup)}});
}

void peft_tunes_a_plain_model(const Setup& setup, Faults& faults) {
  if (!uses_peft(setup)) return;
  if (uses_smp(setup)) {
    faults.push_back({std::string(smp_key), "peft_type cannot be used with use_smp_model", {by_leaving_smp(setup)}});
  }
  if (!setup.flag(finetune_key, true)) {
    faults.push_back({.key = std::string(finetune_key),
                      .message = "peft_type adapts pretrained weights, and do_finetune is false",
                      .ways = {by_setting(finetune_key, true)},
                      .hint = "set do_finetune to true, and name the weights in hf_model_name_or_path"});
  }
}

void context_splits_the_sequence(const Setup& setup, Faults& faults) {
  if (context(setup).value <= 1) return;
  must_divide({{.value = 2}, context(setup)}, {chosen(setup, width_key, default_width)}, faults);
}

void gpu_has_fp8(const Setup& setup, Faults& faults) {
  const auto& type = setup.hardware().instance_type;
  if (!uses_smp(setup) || !setup.flag("model.fp8", true)) return;
  if (!std::ranges::contains(families_without_fp8, catalog::family_of(type))) return;
  faults.push_back({.key = "model.fp8",
                    .message = fmt::format("fp8 is on{}, and the GPUs of {} lack it: it needs p5, g6 or later",
                                           setup.at("model.fp8").is_null() ? " by default" : "", type),
                    .ways = {by_setting("model.fp8", false)}});
}

void multi_modal_is_supported(const Setup& setup, Faults& faults) {
  if (!setup.flag(multi_modal_key)) return;
  const std::string& type = setup.at("model.model_type").text();
  if (type != "llama_v3" && type != "llama_v4") {
    faults.push_back({.key = std::string(multi_modal_key),
                      .message = "multi_modal needs the model_type llama_v3 or llama_v4",
                      .ways = {by_setting(multi_modal_key, false)},
                      .hint = "set multi_modal to false, and give data.train_dir"});
  }
  if (setup.flag(synthetic_key)) {
    faults.push_back(
        {std::string(synthetic_key), "multi_modal has no synthetic data", {by_setting(synthetic_key, false)}});
  }
}

void weights_are_named(const Setup& setup, Faults& faults) {
  const bool custom = setup.trainer() == Trainer::custom_adapter;
  if (!setup.at(weights_key).is_null() || !(custom || setup.flag(finetune_key, true))) return;
  faults.push_back({.key = std::string(weights_key),
                    .message = custom ? "a custom model is built from this, and it is not set"
                                      : "do_finetune starts from these weights, and they are not named",
                    .hint = "give a Hugging Face model's name, or a folder on the nodes"});
}

void folders_are_named(const Setup& setup, Faults& faults) {
  const Value& data = setup.at("model.data.train_dir");
  // When the whole section is missing, the adapter trains on synthetic data.
  const bool reads_data = setup.at("model.data").size() > 0 && !setup.flag(synthetic_key);
  if (reads_data && !setup.flag(multi_modal_key) && data.text().empty() && data.items().empty()) {
    faults.push_back({.key = "model.data.train_dir",
                      .message = "the recipe names no training data",
                      .hint = "give its folder, such as ${paths.inputs.train}, or set use_synthetic_data to true"});
  }
  if (setup.at("exp_manager").contains("exp_dir") && !setup.at("exp_manager.exp_dir").is_text()) {
    faults.push_back({.key = "exp_manager.exp_dir",
                      .message = "the recipe names no folder for logs and checkpoints",
                      .hint = "give one, such as ${paths.model}"});
  }
}

void peft_checkpoints_are_files(const Setup& setup, Faults& faults) {
  if (!uses_peft(setup) || !setup.at("exp_manager.checkpoint_dir").text().starts_with("s3://")) return;
  faults.push_back({.key = "exp_manager.checkpoint_dir",
                    .message = "with peft_type, checkpoints cannot be written to S3",
                    .hint = "give a folder on the nodes, such as ${paths.checkpoints}"});
}

void model_splits_evenly(const Setup& setup, Faults& faults) {
  const Term heads = given(setup, "model.num_attention_heads");
  const Term shared_heads = given(setup, "model.num_key_value_heads");
  must_divide({heads}, {given(setup, "model.hidden_size")}, faults);
  must_divide({shared_heads}, {heads}, faults);
  // A degree that divides the key-value heads also divides the attention heads.
  must_divide({tensor(setup)}, {shared_heads.value == 0 ? heads : shared_heads}, faults);
  must_divide({expert(setup)}, {given(setup, "model.num_local_experts")}, faults);
}

void sequence_groups_divide_the_world(const Setup& setup, Faults& faults) {
  if (context(setup).value > 1) must_divide_world(setup, {context(setup), tensor(setup)}, faults);
}

void sizes_are_those_started(const Setup& setup, Faults& faults) {
  const auto compare = [&](std::string_view key, Count started, std::string_view noun) {
    const Count expected = setup.count(key);
    if (expected == 0 || started == 0 || expected == started) return;
    faults.push_back(
        {.key = std::string(key),
         .message = fmt::format("{} is {}, and the job starts {}", short_name(key), expected, amount(started, noun)),
         .ways = {by_setting(key, started)}});
  };
  if (!setup.changes(nodes_key)) compare(nodes_key, count_of(setup.hardware().nodes), "node");
  const Count present = setup.devices_present();
  // Another rule reports a recipe that asks for more devices than the node has.
  if (present == 0 || setup.count(devices_key) <= present) {
    compare(devices_key, count_of(setup.hardware().processes), "rank");
  }
}

void report_unknown_keys(const Value& map, std::string_view parent, const Strings& known, Faults& faults) {
  for (const auto& entry : map.entries()) {
    if (std::ranges::contains(known, entry.key)) continue;
    const auto guess = did_you_mean(entry.key, known);
    faults.push_back({.key = config::child_key(parent, entry.key),
                      .message = "the adapter refuses this key",
                      .hint = guess.empty() ? "take it out" : guess});
  }
}

void keys_are_known(const Setup& setup, Faults& faults) {
  static const Strings known_at_top = split(top_keys, ' ');
  static const Strings known_in_model = split(model_keys, ' ');
  const bool slurm = setup.hardware().slurm;
  if (slurm) report_unknown_keys(setup.recipe(), "", known_at_top, faults);
  if (slurm || setup.trainer() == Trainer::adapter) {
    report_unknown_keys(setup.at("model"), "model", known_in_model, faults);
  }
}

}  // namespace

RuleBook adapter_rules() {
  using enum Severity;
  RuleBook book{{
      {"fit.world-size", error, degrees_divide_the_world},
      {"fit.context-over-shards", error, context_is_within_a_shard_group},
      {"fit.needs-smp", error, split_layers_have_smp},
      {"fit.peft", error, peft_tunes_a_plain_model},
      {"fit.context-width", error, context_splits_the_sequence},
      {"fit.fp8", error, gpu_has_fp8},
      {"fit.multi-modal", error, multi_modal_is_supported},
      {"fit.missing-path", error, weights_are_named},
      {"fit.missing-path", error, folders_are_named},
      {"fit.peft", error, peft_checkpoints_are_files},
      {"fit.uneven-split", warning, model_splits_evenly},
      {"fit.uneven-split", warning, sequence_groups_divide_the_world},
      {"fit.launch-size", error, sizes_are_those_started},
      {"fit.unknown-key", error, keys_are_known},
  }};
  for (const auto key : {shard_key, tensor_key, expert_key, context_key, width_key}) book.counts.emplace_back(key);
  for (const char* key : {"train_batch_size", "vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads",
                          "num_key_value_heads", "intermediate_size", "num_local_experts", "peft.rank"}) {
    book.counts.push_back(config::child_key("model", key));
  }
  return book;
}

RuleBook custom_adapter_rules() {
  RuleBook book = adapter_rules();
  book.rules.push_back({"fit.custom-model", Severity::error, custom_model_has_no_smp});
  return book;
}

}  // namespace sortie::fit
