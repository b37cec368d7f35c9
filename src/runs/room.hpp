#pragma once

#include <set>
#include <string>

#include "core/base/parallel.hpp"
#include "runs/record/group.hpp"
#include "runs/record/run.hpp"

namespace sortie::runs {

/// This machine's cores and GPUs, as the jobs of a sweep without `max_parallel` share them out.
class Room {
 public:
  explicit Room(std::size_t cores = core_count()) : cores_(cores) {}

  void take(const Demand& demand);
  /// False when a GPU or too many cores are taken. An idle machine takes any job.
  bool take_if_free(const Demand& demand);

 private:
  std::size_t cores_;
  std::size_t cores_taken_ = 0;
  std::set<std::string> gpus_taken_;
};

/// For each of `count` jobs that are about to start, a `Turn::slot` that none of the `running` ones has.
std::vector<int> free_slots(const std::vector<Run>& running, std::size_t count);

}  // namespace sortie::runs
