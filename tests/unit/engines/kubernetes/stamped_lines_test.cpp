#include "engines/kubernetes/stamped_lines.hpp"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

namespace sortie::kubernetes {
namespace {

std::string stamp(unsigned second) { return "2026-01-01T00:" + std::to_string(1000 + second) + "Z"; }

TEST(StampedLines, ComeOnceEachHoweverTheLogIsCutAndStampsRepeatOrGoBack) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::pair<unsigned, std::string>> log;
    std::string expected;
    std::string taken;
    Bookmark bookmark;
    for (unsigned clock = 10, since = 0; log.size() < 60;) {
      for (auto count = random() % 5; count > 0; --count) {
        clock += random() % 2;
        log.emplace_back(clock - (random() % 3), std::to_string(random() % 3) + "\n");
        expected += log.back().second;
      }
      std::string answer;
      for (const auto& [second, text] : log) answer += second >= since ? stamp(second) + " " + text : "";
      taken += take_new_lines(answer + stamp(clock) + " unfinish", bookmark, false).bytes;
      if (!log.empty()) since = log.back().first - 5;
    }
    ASSERT_EQ(taken, expected);
  }
}

TEST(StampedLines, SaySoWhenTheirPlaceWasRotatedAway) {
  Bookmark bookmark{stamp(1), 1};

  EXPECT_EQ(take_new_lines(stamp(2) + " later", bookmark, true).bytes,
            "sortie: the machine has rotated this log, so lines may be missing here\nlater\n");
}

TEST(StampedLines, LackTheirBeginningWhenALongLogStartsLate) {
  const std::string first = "1970-01-01T00:01:00Z line\n";
  const std::string long_log = first + std::string(100'000, 'x');

  EXPECT_TRUE(lacks_its_beginning(long_log, false, Time()));
  EXPECT_FALSE(lacks_its_beginning(long_log, false, Time(Seconds(59))));
  EXPECT_FALSE(lacks_its_beginning(first, false, Time()));
}

TEST(StampedLines, KeepTheirTimesToTheMillisecond) {
  Bookmark bookmark;

  const LogChunk taken =
      take_new_lines("1970-01-01T00:00:01.5Z a\n1970-01-01T01:00:02.012999+01:00 bc\n", bookmark, true);

  ASSERT_EQ(taken.stamps.size(), 2);
  EXPECT_EQ(taken.stamps[0].end, 2);
  EXPECT_EQ(taken.stamps[0].time, Time(Milliseconds(1500)));
  EXPECT_EQ(taken.stamps[1].end, 5);
  EXPECT_EQ(taken.stamps[1].time, Time(Milliseconds(2012)));
}

}  // namespace
}  // namespace sortie::kubernetes
