#include "cli/traceback_folder.hpp"

#include <gtest/gtest.h>

namespace sortie::cli {
namespace {

std::string traceback(const std::string& label, const std::string& file, const std::string& exception) {
  return label + "Traceback (most recent call last):\n" + label + "  File " + file + "\n" + label + exception + "\n";
}

class FailingRanks : public testing::Test {
 protected:
  void add(int rank, std::string bytes) { folder.add({rank, "", std::move(bytes)}, time); }

  Time time{Seconds(100)};
  std::string shown;
  TracebackFolder folder{[this](const LogChunk& chunk) { shown += chunk.bytes; }};
};

TEST_F(FailingRanks, ShowTheSameFramesOnceAndEachException) {
  add(0, traceback("[rank0]: ", "a", "E: 0"));
  add(1, "50%" + traceback("[rank1]: ", "a", "E: 1") + traceback("[rank2]: ", "b", "E: 2") + "end");

  EXPECT_EQ(shown, traceback("[rank0]: ", "a", "E: 0") + "50%[rank1]: (the same frames as before)\n[rank1]: E: 1\n" +
                       traceback("[rank2]: ", "b", "E: 2") + "end");
}

TEST_F(FailingRanks, WithoutLabelsMayAlternateAndArriveInPieces) {
  add(0, "Traceback (most recent call last):\n  File a\nTraceback (most recent call last):\n  Fi");
  add(0, "le a\n  File b\nE: 0\n  File b\n");
  add(0, "E: 1\n");

  EXPECT_EQ(shown, "Traceback (most recent call last):\n  File a\n  File b\nE: 0\nE: 1\n");
}

TEST_F(FailingRanks, LoseNoLineWhereTheyAlternateAndDiffer) {
  const std::string log = "Traceback (most recent call last):\nTraceback (most recent call last):\n a\n b\nE\nF\n";

  add(0, log);

  EXPECT_EQ(shown, log);
}

TEST_F(FailingRanks, AreNotHeldBackForLongByATracebackThatNeverEnds) {
  add(0, "Traceback (most recent call last):\n  File a\n");
  folder.release_waiting(time + Seconds(5));

  EXPECT_EQ(shown, "Traceback (most recent call last):\n  File a\n");
}

}  // namespace
}  // namespace sortie::cli
