#include "core/base/interrupt.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/manual_clock.hpp"

namespace sortie {
namespace {

std::atomic<int> pending_interrupts{0};

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { ++pending_interrupts; };
  sigaction(SIGINT, &action, nullptr);
}

void throw_if_interrupted() {
  if (pending_interrupts > 0) throw Error(ErrorKind::interrupted, {{.code = "interrupted", .message = "interrupted"}});
}

void acknowledge_interrupt() {
  if (pending_interrupts > 0) --pending_interrupts;
}

void pause_for(Milliseconds duration) {
  if (ManualClock* manual = ManualClock::in_use) manual->advance(std::exchange(duration, {}));
  // In slices, because the signal may be delivered to another thread.
  constexpr Milliseconds slice(20);
  for (auto left = duration; left > Milliseconds(0); left -= slice) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::min(left, slice));
  }
  throw_if_interrupted();
}

}  // namespace sortie
