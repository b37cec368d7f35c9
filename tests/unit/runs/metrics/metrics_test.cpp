#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "engines/log_files.hpp"
#include "job/metrics/definitions.hpp"
#include "runs/metrics/curve.hpp"
#include "runs/metrics/lines.hpp"

namespace sortie::metrics {
namespace {

Time at(std::size_t milliseconds) { return Time(Milliseconds(milliseconds)); }

TEST(LogFiles, GiveEachLineItsOwnTimeAcrossPages) {
  // So many nodes make each one's share of a page small.
  const Strings hosts = node::algo_hosts(1024);
  const TemporaryFolder folder;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::string log;
  std::string clock = "a torn li\n";
  std::vector<std::pair<std::string, std::optional<Time>>> expected;
  for (std::size_t line = 1; line <= 1500; ++line) {
    expected.emplace_back(std::string(1 + (random() % (line % 100 == 0 ? 9000 : 20)), 'x'), at(line));
    log += expected.back().first + "\n";
    clock += engines::clock_line(log.size(), at(line));
  }
  expected.emplace_back("not yet stamped", at(9999));
  write_file(folder.path() / "algo-1.log", log + expected.back().first);
  write_file(folder.path() / "algo-1.log.times", clock);

  decltype(expected) seen;
  LineCutter cutter(at(9999), [&](const Line& line) { seen.emplace_back(line.text, line.time); });
  for (LogPage page{.more = true}; page.more;) {
    page = engines::read_log_files(folder.path(), hosts, page.cursor, std::nullopt);
    for (const LogChunk& chunk : page.chunks) cutter.add(chunk);
  }
  cutter.finish();

  EXPECT_EQ(seen, expected);
}

TEST(Lines, OfDifferentLogsAreNeverJoinedAndAnEndlessOneIsCut) {
  Strings seen;
  LineCutter cutter({}, [&](const Line& line) { seen.emplace_back(line.text); });

  cutter.add({.bytes = "lo"});
  cutter.add({.bytes = "error\n", .is_error_stream = true});
  for (int piece = 0; piece < 3; ++piece) cutter.add({.rank = 1, .bytes = std::string(50'000, 'x')});
  cutter.add({.bytes = "ss\n"});
  cutter.finish();

  EXPECT_EQ(seen, (Strings{"error", "loss", std::string(65'536, 'x')}));
}

TEST(Readings, ComeBackInOrderOfTimeFromMemoryAndFromTheFile) {
  for (const std::size_t most_held : {7, 5000, 100'000}) {
    Readings readings(most_held);
    const std::size_t series = readings.add_series();
    for (const std::size_t node : {2, 0, 1}) {
      for (std::size_t time = 1 + node; time <= 9000; time += 3)
        readings.add(series, static_cast<int>(node), {at(time), static_cast<double>(time), static_cast<int>(node)});
    }

    std::size_t count = 0;
    readings.for_each(series, [&](const Reading& reading) {
      EXPECT_EQ(reading.node, count % 3);
      EXPECT_EQ(reading.time, at(++count));
      EXPECT_EQ(reading.value, count);
    });
    EXPECT_EQ(count, 9000);
  }
}

TEST(Curve, IsThinnedWithoutLosingASpikeOrANan) {
  Readings readings;
  const std::size_t series = readings.add_series();
  for (int place = 1; place <= 10'000; ++place)
    readings.add(series, 0, {.value = place == 4321 ? 1e6 : place == 7000 ? std::nan("") : place});

  const Curve curve = curve_of(readings, series, 100);

  EXPECT_LE(curve.points.size(), 103);
  EXPECT_EQ(curve.highest, 1e6);
  EXPECT_EQ(curve.last(), 10'000);
  for (const std::size_t place : {1, 4321, 7000})
    EXPECT_TRUE(std::ranges::contains(curve.points, place, &Curve::Point::place));
}

TEST(Objective, IsTakenFromANameOnlyWhenThatSaysWhichWayIsBetter) {
  const auto chosen = [](const Strings& names) {
    const auto objective = likely_objective(names);
    return objective ? (objective->maximizes ? "highest " : "lowest ") + objective->metric : "none";
  };

  EXPECT_EQ(chosen({"lr", "train:loss", "accuracy"}), "lowest train:loss");
  EXPECT_EQ(chosen({"train_loss", "eval/F1"}), "highest eval/F1");
  EXPECT_EQ(chosen({"step", "glossary"}), "none");
}

}  // namespace
}  // namespace sortie::metrics
