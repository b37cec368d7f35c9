#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "core/base/time.hpp"

namespace sortie::aws {

/// Spaces the calls of one operation, for all threads. AWS publishes few of its rates, and the whole account shares
/// them, so the pace comes from the answers: none at first, after a throttling a little below the rate that was just
/// granted, and none again after a run of good answers.
class Pace {
 public:
  /// This process's pace for an operation at an endpoint.
  static Pace& of(const std::string& endpoint_and_operation);

  /// One call, from the wait for its turn until its answer.
  class Turn {
   public:
    /// Calls that start something begin one at a time, and overlap only as good answers come: their rates are lowest.
    Turn(Pace& pace, bool starts_something);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    void note_answer(bool was_throttled) const;

   private:
    Pace& pace_;
    int slowdowns_before_ = 0;
  };

 private:
  [[nodiscard]] Milliseconds gap() const;
  void slow_down();

  std::mutex mutex_;
  Milliseconds widest_gap_{};  ///< right after the last slowdown
  int slowdowns_ = 0;
  int good_answers_ = 0;  ///< since then
  int in_flight_ = 0;
  Time last_sent_;
  std::deque<Time> recently_granted_;
};

}  // namespace sortie::aws
