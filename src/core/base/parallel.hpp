#pragma once

#include <cstddef>
#include <functional>

namespace sortie {

/// The cores that this process may use.
std::size_t core_count();

/// Calls `work(0)` to `work(count - 1)` on up to `threads` threads, the caller's among them, starting them in order.
/// After an exception no further item starts, and the first exception is rethrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t threads = core_count());

}  // namespace sortie
