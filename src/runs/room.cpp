#include "runs/room.hpp"

#include <algorithm>

namespace sortie::runs {

void Room::take(const Demand& demand) {
  cores_taken_ += static_cast<std::size_t>(demand.cores);
  gpus_taken_.insert_range(demand.gpus);
}

bool Room::take_if_free(const Demand& demand) {
  const bool lacks_cores =
      demand.cores > 0 && cores_taken_ > 0 && cores_taken_ + static_cast<std::size_t>(demand.cores) > cores_;
  if (lacks_cores || std::ranges::any_of(demand.gpus, [&](const auto& gpu) { return gpus_taken_.contains(gpu); }))
    return false;
  take(demand);
  return true;
}

std::vector<int> free_slots(const std::vector<Run>& running, std::size_t count) {
  std::set<std::int64_t> taken;
  for (const Run& run : running) taken.insert(run.job()["slot"].integer());
  std::vector<int> slots;
  for (int slot = 0; slots.size() < count; ++slot) {
    if (!taken.contains(slot)) slots.push_back(slot);
  }
  return slots;
}

}  // namespace sortie::runs
