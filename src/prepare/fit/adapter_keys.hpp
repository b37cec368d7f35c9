#pragma once

#include <string_view>

/// The keys of the GPU adapter that both its rules and its memory depend on.
namespace sortie::fit::adapter {

inline constexpr std::string_view shard_key = "model.shard_degree";
inline constexpr std::string_view tensor_key = "model.tensor_model_parallel_degree";
inline constexpr std::string_view expert_key = "model.expert_model_parallel_degree";
inline constexpr std::string_view context_key = "model.context_parallel_degree";
inline constexpr std::string_view strategy_key = "model.sharding_strategy";
inline constexpr std::string_view width_key = "model.max_context_width";
inline constexpr std::string_view peft_key = "model.peft.peft_type";
inline constexpr int default_width = 2048;

}  // namespace sortie::fit::adapter
