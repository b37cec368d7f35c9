// From verl 0.5.0 and 0.7.0: ray_trainer.py, utils/config.py and fsdp_workers.py. The SFT and DPO recipes have no
// actor or rollout, so only the node counts are checked there.

#include <fmt/format.h>

#include <numeric>

#include "prepare/fit/megatron_degrees.hpp"

namespace sortie::fit {
namespace {

constexpr std::string_view verl_batch_key = "training_config.data.train_batch_size";

std::string actor(std::string_view name) { return fmt::format("training_config.actor_rollout_ref.actor.{}", name); }
std::string rollout(std::string_view name) { return fmt::format("training_config.actor_rollout_ref.rollout.{}", name); }

bool has_actor(const Setup& setup) { return setup.at("training_config.actor_rollout_ref").is_map(); }
bool uses_megatron(const Setup& setup) { return setup.at(actor("strategy")).text() == "megatron"; }
bool has_dynamic_batches(const Setup& setup) { return setup.flag(actor("use_dynamic_bsz")); }

/// The launcher picks the image of 0.7.0 by these keys.
bool is_version_0_7(const Setup& setup) {
  const Value& config = setup.at("training_config");
  return config.contains("profiler") || config.contains("global_profiler");
}

/// This size affects what the model learns, so no suggested fix changes it.
Term responses(const Setup& setup) { return given(setup, rollout("n"), 1); }

void ray_holds_the_world(const Setup& setup, Faults& faults) {
  const Count workers = setup.count(ray_workers_key);
  const Count each = setup.count("ray_cluster.worker_nodes.gpu", setup.devices());
  const Count on_head = setup.count("ray_cluster.head_node.gpu");
  const Count held = workers * each + on_head;
  if (workers == 0 || each == 0 || held >= setup.world()) return;
  faults.push_back({.key = std::string(ray_workers_key),
                    .message = fmt::format("nnodes {} x n_gpus_per_node {} needs {}, and the Ray pods have {}",
                                           setup.nodes(), setup.devices(), amount(setup.world(), "GPU"), held),
                    .ways = {by_setting(ray_workers_key, rounded_up(setup.world() - on_head, each))}});
}

void node_counts_agree(const Setup& setup, Faults& faults) {
  const Count started = setup.count(nodes_key, count_of(setup.hardware().nodes));
  const Count used = setup.count(verl_nodes_key);
  if (started == 0 || used == 0 || started == used) return;
  Fix use_all = setup.nodes_set_to(started);
  std::erase_if(use_all, [](const Change& change) { return change.key == nodes_key; });
  faults.push_back({.key = std::string(verl_nodes_key),
                    .message = fmt::format("nnodes is {}, and the job starts {}", used, amount(started, "node")),
                    .ways = {by_setting(std::move(use_all)), by_setting(nodes_key, used)}});
}

void verl_batch_splits_evenly(const Setup& setup, Faults& faults) {
  if (!has_actor(setup) || (is_version_0_7(setup) && has_dynamic_batches(setup))) return;
  const Terms samples{chosen(setup, verl_batch_key), responses(setup)};
  if (uses_megatron(setup)) {
    must_split_batch(setup, samples, data_parallel_ranks(setup, megatron_degrees(setup).group()),
                     chosen(setup, actor("ppo_micro_batch_size_per_gpu"), 1), faults);
  } else {
    must_split_batch(setup, samples, {"GPUs", setup.world()}, {.value = 1}, faults);
  }
}

void batch_holds_a_mini_batch(const Setup& setup, Faults& faults) {
  if (has_dynamic_batches(setup)) return;
  must_not_exceed(chosen(setup, actor("ppo_mini_batch_size")), chosen(setup, verl_batch_key), faults);
}

void rollout_degrees_divide_the_world(const Setup& setup, Faults& faults) {
  must_divide_world(setup,
                    {degree(setup, rollout("tensor_model_parallel_size")), degree(setup, rollout("data_parallel_size")),
                     degree(setup, rollout("pipeline_model_parallel_size"))},
                    faults);
}

void each_rank_has_micro_batches(const Setup& setup, Faults& faults) {
  const Term mini = chosen(setup, actor("ppo_mini_batch_size"));
  const Term micro = chosen(setup, actor("ppo_micro_batch_size_per_gpu"), 1);
  const Count samples = product({mini, responses(setup)});
  const Count sequence_group = setup.count(actor("ulysses_sequence_parallel_size"), 1);
  const Count ranks = sequence_group == 0 ? 0 : setup.world() / sequence_group;
  if (uses_megatron(setup) || samples == 0 || ranks == 0 || micro.value == 0) return;
  const Count share = samples / ranks;
  if (share > 0 && share % micro.value == 0) return;

  const Count round = product({{.value = ranks}, micro});
  faults.push_back(
      {.key = mini.key,
       .message = fmt::format("{} over {} gives each {}{}", spelled({mini, responses(setup)}),
                              amount(ranks, "data-parallel rank"), amount(share, "sample"),
                              share == 0 ? "" : ", which is not a multiple of " + spelled({micro})),
       .ways = {by_trying(mini.key, multiples_of(round / std::gcd(round, responses(setup).value), mini.value)),
                by_trying(micro.key, divisors_of(share, micro.value)),
                by_node_counts(setup, divisors_of(samples, setup.nodes()))}});
}

void actor_degrees_divide_the_world(const Setup& setup, Faults& faults) {
  if (uses_megatron(setup)) megatron_degrees_divide_the_world(setup, faults);
}

}  // namespace

RuleBook verl_rules() {
  using enum Severity;
  RuleBook book{{
                    {"fit.ray-gpus", warning, ray_holds_the_world},
                    {"fit.node-count", warning, node_counts_agree},
                    {"fit.batch-size", error, verl_batch_splits_evenly},
                    {"fit.batch-size", error, batch_holds_a_mini_batch},
                    {"fit.world-size", error, rollout_degrees_divide_the_world},
                    {"fit.batch-size", error, each_rank_has_micro_batches},
                    {"fit.world-size", error, actor_degrees_divide_the_world},
                },
                megatron_degree_keys(Trainer::verl)};
  for (const auto key : {verl_nodes_key, verl_devices_key, verl_batch_key}) book.counts.emplace_back(key);
  for (const char* name : {"ppo_mini_batch_size", "ppo_micro_batch_size_per_gpu", "ulysses_sequence_parallel_size"}) {
    book.counts.push_back(actor(name));
  }
  for (const char* name : {"n", "tensor_model_parallel_size", "data_parallel_size", "pipeline_model_parallel_size"}) {
    book.counts.push_back(rollout(name));
  }
  return book;
}

}  // namespace sortie::fit
