#include "cli/log_printer.hpp"

#include <gtest/gtest.h>

namespace sortie::cli {
namespace {

class TwoNodes : public testing::Test {
 protected:
  void add(int rank, std::string bytes) { printer.add({rank, rank == 0 ? "a" : "b", std::move(bytes)}, time); }
  void wait_a_second() { printer.release_waiting(time += Seconds(1)); }

  Time time{Seconds(100)};
  std::string shown;
  LogPrinter printer{true, [this](std::string_view bytes) { shown += bytes; }};
};

TEST_F(TwoNodes, KeepALineWholeThatArrivesInPieces) {
  add(0, "hel");
  add(1, "other\n");
  add(0, "lo\n");

  EXPECT_EQ(shown, "[1 b] other\n[0 a] hello\n");
}

TEST_F(TwoNodes, ShowAProgressBarWhileItsLineIsOpen) {
  add(0, "\r10%");
  wait_a_second();
  add(0, "\r20%");
  wait_a_second();

  EXPECT_EQ(shown, "\r[0 a] 10%\r[0 a] 20%");
}

TEST_F(TwoNodes, HoldOnlySoMuchOfALineThatNeverEnds) {
  for (int piece = 0; piece < 30; ++piece) add(0, std::string(100'000, 'x'));

  EXPECT_GT(shown.size(), 2'000'000U);
}

TEST_F(TwoNodes, NeverShareALine) {
  add(0, "waiting");
  wait_a_second();
  add(1, "other\n");
  add(0, " done\n");

  EXPECT_EQ(shown, "[0 a] waiting\n[1 b] other\n[0 a]  done\n");
}

TEST_F(TwoNodes, LabelAnEmptyLineButNotTheEndOfACrlf) {
  add(0, "x\r\n\nlast");
  printer.finish();

  EXPECT_EQ(shown, "[0 a] x\r\n[0 a] \n[0 a] last\n");
}

}  // namespace
}  // namespace sortie::cli
