#include "aws/pace.hpp"

#include <gtest/gtest.h>

#include "core/base/manual_clock.hpp"

namespace sortie::aws {
namespace {

class Paced : public testing::Test {
 protected:
  /// Calls a service that grants one call in each `interval`, until it has granted `wanted`. Returns how many it took.
  int calls_for(int wanted, Milliseconds interval) {
    int calls = 0;
    for (Time free_from; wanted > 0; ++calls) {
      const Pace::Turn turn(pace, true);
      const bool is_granted = now() >= free_from;
      if (is_granted) free_from = now() + interval;
      if (is_granted) --wanted;
      turn.note_answer(!is_granted);
    }
    return calls;
  }

  ManualClock clock{now()};
  Pace pace;
  const Time start = now();
};

TEST_F(Paced, CallsAreNotSlowedUntilOneIsThrottled) {
  EXPECT_EQ(calls_for(100, Milliseconds(0)), 100);
  EXPECT_EQ(now(), start);
}

TEST_F(Paced, CallsKeepCloseToTheRateWithFewRefusals) {
  EXPECT_LE(calls_for(80, Seconds(1)), 90);
  EXPECT_LE(now() - start, Seconds(110));
}

TEST_F(Paced, CallsAreFastAgainOnceTheLimitHasGone) {
  calls_for(5, Seconds(1));
  calls_for(30, Milliseconds(0));
  const Time recovered = now();

  calls_for(100, Milliseconds(0));

  EXPECT_EQ(now(), recovered);
}

}  // namespace
}  // namespace sortie::aws
