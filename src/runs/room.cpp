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

}  // namespace sortie::runs
