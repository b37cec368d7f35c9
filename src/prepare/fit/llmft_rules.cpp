// The trainer is not public. The first rule is the HyperPod launcher's own check; the others are implied.

#include <fmt/format.h>

#include "prepare/fit/arithmetic.hpp"

namespace sortie::fit {
namespace {

constexpr std::string_view llmft_batch_key = "training_config.training_args.train_batch_size";
constexpr std::string_view micro_key = "training_config.training_args.micro_train_batch_size";
constexpr std::string_view uneven_key = "training_config.training_args.uneven_batch.use_uneven_batch";

void batch_holds_a_micro_batch(const Setup& setup, Faults& faults) {
  must_not_exceed(chosen(setup, micro_key), chosen(setup, llmft_batch_key), faults);
}

void llmft_batch_splits_evenly(const Setup& setup, Faults& faults) {
  const Term batch = chosen(setup, llmft_batch_key);
  const Term micro = chosen(setup, micro_key);
  if (setup.flag(uneven_key) || micro.value > batch.value) return;
  must_split_batch(setup, {batch}, {"GPUs", setup.world()}, micro, faults);
}

/// An elastic job has a section of overrides for each node count that it may have.
void elastic_batches_split_evenly(const Setup& setup, Faults& faults) {
  if (!setup.flag("elastic_policy.is_elastic")) return;
  for (const auto& size : setup.at("scale_config").entries()) {
    const auto at_size = [&](std::string_view key) { return fmt::format("scale_config.{}.{}", size.key, key); };
    if (setup.flag(at_size(uneven_key))) continue;
    const Term micro = chosen(setup, at_size(micro_key), setup.count(micro_key));
    const Term batch = chosen(setup, at_size(llmft_batch_key), setup.count(llmft_batch_key));
    must_divide({micro, {"GPUs", count_of(size.key) * setup.devices()}}, {batch}, faults);
  }
}

}  // namespace

RuleBook llmft_rules() {
  using enum Severity;
  return {{
              {"fit.batch-size", error, batch_holds_a_micro_batch},
              {"fit.uneven-batch", warning, llmft_batch_splits_evenly},
              {"fit.uneven-batch", warning, elastic_batches_split_evenly},
          },
          {std::string(llmft_batch_key), std::string(micro_key)}};
}

}  // namespace sortie::fit
