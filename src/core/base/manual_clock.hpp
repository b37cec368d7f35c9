#pragma once

#include <atomic>

#include "core/base/time.hpp"

namespace sortie {

/// A clock for tests. While one lives, `now` gives its time, and `pause_for` advances it in place of sleeping.
class ManualClock {
 public:
  explicit ManualClock(Time start) : start_(start) { in_use = this; }
  ManualClock(const ManualClock&) = delete;
  ManualClock& operator=(const ManualClock&) = delete;
  ~ManualClock() { in_use = nullptr; }

  [[nodiscard]] Time time() const { return start_ + Milliseconds(elapsed_); }
  void advance(Milliseconds duration) { elapsed_ += duration.count(); }

  static inline std::atomic<ManualClock*> in_use = nullptr;

 private:
  Time start_;
  std::atomic<Milliseconds::rep> elapsed_ = 0;
};

}  // namespace sortie
