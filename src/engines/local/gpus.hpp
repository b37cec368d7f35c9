#pragma once

#include <vector>

#include "core/base/text.hpp"

namespace sortie::local {

/// The GPUs that a value of CUDA_VISIBLE_DEVICES names.
Strings gpus_in(std::string_view variable);

/// The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them.
Strings visible_gpus();

/// Each node's GPUs. All get equally many, as torchrun needs, so some may be left over. With fewer GPUs than nodes,
/// each gets one, and they share.
std::vector<Strings> split_gpus(const Strings& gpus, int nodes);

}  // namespace sortie::local
