#pragma once

#include <vector>

#include "core/base/descriptor.hpp"
#include "core/base/text.hpp"

/// This machine's GPUs, ports and processes.
namespace sortie::local {

/// The GPUs that a value of CUDA_VISIBLE_DEVICES names.
Strings gpus_in(std::string_view variable);

/// The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them.
Strings visible_gpus();

/// Each node's GPUs. All get equally many, as torchrun needs, so some may be left over. With fewer GPUs than nodes,
/// each gets one, and they share.
std::vector<Strings> split_gpus(const Strings& gpus, int nodes);

/// The GPUs of one of `slots` jobs that run at the same time: an even share, but at least `needed`. Jobs share a GPU
/// only when there are too few.
Strings gpus_of_slot(const Strings& gpus, int slot, int slots, int needed);

/// A free TCP port, which no other Sortie on this machine takes while `claim` is open.
struct ReservedPort {
  int number = 0;
  Descriptor claim;
};

ReservedPort reserve_port();

/// Kills and reaps every child, and each orphan that this leaves.
void kill_all_descendants();

}  // namespace sortie::local
