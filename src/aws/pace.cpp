#include "aws/pace.hpp"

#include <algorithm>
#include <map>

#include "core/base/interrupt.hpp"

namespace sortie::aws {
namespace {

constexpr Milliseconds shortest_gap(50);
constexpr Milliseconds longest_gap(2000);
constexpr int answers_to_recover = 24;

void forget_all_but_the_last_second(std::deque<Time>& times) {
  while (!times.empty() && now() - times.front() > Seconds(1)) times.pop_front();
}

}  // namespace

Pace& Pace::of(const std::string& endpoint_and_operation) {
  static std::mutex mutex;
  static std::map<std::string, Pace> paces;
  const std::scoped_lock lock(mutex);
  return paces[endpoint_and_operation];
}

// It shrinks as a cube: slowly while the limit is near, and then fast, in case the limit has gone.
Milliseconds Pace::gap() const {
  const auto cube = [](int number) { return number * number * number; };
  return widest_gap_ - widest_gap_ * cube(good_answers_) / cube(answers_to_recover);
}

void Pace::slow_down() {
  forget_all_but_the_last_second(recently_granted_);
  const Milliseconds wider = recently_granted_.empty()
                                 ? std::max(2 * gap(), shortest_gap)
                                 : std::max(gap() * 5 / 4, Milliseconds(1200) / std::ssize(recently_granted_));
  widest_gap_ = std::min(wider, longest_gap);
  good_answers_ = 0;
  ++slowdowns_;
}

Pace::Turn::Turn(Pace& pace, bool starts_something) : pace_(pace) {
  constexpr Milliseconds until_the_next_look(5);
  std::unique_lock lock(pace.mutex_);
  while (true) {
    // The clock may have been set back.
    pace.last_sent_ = std::min(pace.last_sent_, now());
    const Milliseconds left = pace.last_sent_ + pace.gap() - now();
    const bool is_crowded = starts_something && pace.in_flight_ >= std::max(1, pace.good_answers_);
    if (left <= Milliseconds(0) && !is_crowded) break;
    lock.unlock();
    pause_for(std::max(left, until_the_next_look));
    lock.lock();
  }
  pace.last_sent_ = now();
  ++pace.in_flight_;
  slowdowns_before_ = pace.slowdowns_;
}

Pace::Turn::~Turn() {
  const std::scoped_lock lock(pace_.mutex_);
  --pace_.in_flight_;
}

void Pace::Turn::note_answer(bool was_throttled) const {
  const std::scoped_lock lock(pace_.mutex_);
  if (!was_throttled) {
    forget_all_but_the_last_second(pace_.recently_granted_);
    pace_.recently_granted_.push_back(now());
    pace_.good_answers_ = std::min(pace_.good_answers_ + 1, answers_to_recover);
  } else if (slowdowns_before_ == pace_.slowdowns_) {
    // A call that left before the last slowdown says nothing of the new pace.
    pace_.slow_down();
  }
}

}  // namespace sortie::aws
