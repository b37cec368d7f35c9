#include <atomic>

#include "core/base/encoding.hpp"
#include "core/base/files.hpp"
#include "core/base/parallel.hpp"
#include "core/base/platform.hpp"
#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "core/base/tool.hpp"
#include "support/findings.hpp"

namespace sortie {
namespace {

TEST(ALibraryLoadedByName, GivesItsFunctionsAndSaysWhenItCannot) {
  EXPECT_NE(library_function("libm.so.6", "cos", "calculates"), nullptr);
  EXPECT_THAT([] { library_function("libm.so.6", "no_such", "calculates"); }, FailsWith("system.missing-library"));
  EXPECT_THAT([] { library_function("libnone.so.1", "cos", "is absent"); }, FailsWith("system.missing-library"));
}

TEST(Base64, IsPaddedAndReadsBack) {
  EXPECT_EQ(to_base64("\xFF\xFEsortie"), "//5zb3J0aWU=");
  EXPECT_EQ(from_base64("//5zb3J0aWU="), "\xFF\xFEsortie");
  EXPECT_EQ(from_base64("not base64!"), "");
}

TEST(InvalidUtf8, IsTakenOneByteAtATime) {
  std::string_view text = "\xE2\x82😀\xED\xA0\x80é\xC3";
  EXPECT_EQ(valid_utf8_size(text.substr(2)), 4);
  std::string mended;
  while (!text.empty()) append_character(mended, take_character(text).value_or(U'?'));
  EXPECT_EQ(mended, "??😀???é?");
}

TEST(Timestamp, KeepsThousandthsAndHonoursItsZone) {
  const Time noon = time_from_seconds(43'200);
  EXPECT_EQ(parse_timestamp("1970-01-01T12:00:00Z"), noon);
  EXPECT_EQ(parse_timestamp("1970-01-01T14:30:00.5+02:30"), noon + Milliseconds(500));
  EXPECT_EQ(parse_timestamp("1970-01-01T07:00:00.012999999-0500"), noon + Milliseconds(12));
  EXPECT_EQ(parse_timestamp("1970-01-01T12:00:00+x"), std::nullopt);
  EXPECT_EQ(parse_timestamp("noon"), std::nullopt);
}

TEST(Duration, IsSecondsOrNumbersWithUnits) {
  EXPECT_EQ(parse_duration("90"), Seconds(90));
  EXPECT_EQ(parse_duration("1.5h"), Seconds(5400));
  EXPECT_EQ(parse_duration("1d 2h30m"), Seconds(95400));
  for (const auto* text : {"", "h", "-1", "0.5", "1h30", "1x", "5ms", "nan", "1e3", "99999999999w"})
    EXPECT_FALSE(parse_duration(text).has_value()) << text;
}

TEST(Duration, ReadsBackFromItsHumanForm) {
  EXPECT_EQ(human(Seconds(5400)), "1h30m");
  for (int seconds = 0; seconds < 2'000'000; seconds += 7919)
    EXPECT_EQ(parse_duration(human(Seconds(seconds))), Seconds(seconds));
}

TEST(Spelling, SuggestsOnlyWhatIsClose) {
  const Strings known{"instance_count", "instance_type", "role"};
  EXPECT_EQ(edit_distance("Rloe", "role"), 1);
  EXPECT_EQ(did_you_mean("instance_cuont", known), "did you mean instance_count?");
  EXPECT_EQ(did_you_mean("queue", known), "");
}

TEST(ShellWord, ReachesAProgramUnchangedThroughARealShell) {
  Strings words{"", "it's", "$HOME `id` $(id)", "two  words\n", "~", "a=~", "\\", "é"};
  for (int byte = 1; byte < 256; ++byte) words.emplace_back(1, static_cast<char>(byte));

  EXPECT_EQ(tool_output({.argv = {"sh", "-c", "printf '%s\\0' " + shell_words(words)}}),
            join(words, std::string(1, '\0')) + '\0');
}

TEST(ShellWord, IsNeverTakenForAnAssignmentAtTheStartOfACommand) {
  EXPECT_EQ(run_tool({.argv = {"sh", "-c", shell_words(Strings{"lr=1", "true"})}}).exit_code, 127);
}

TEST(Tool, GetsMoreInputThanAPipeHoldsAndReportsBothStreams) {
  const std::string input(1 << 20, 'x');

  const ToolResult result =
      run_tool({.argv = {"sh", "-c", "cat; echo \"$WORD\" >&2; exit 3"}, .set = {{"WORD", "sorry"}}}, {.input = input});

  EXPECT_TRUE(result.out == input);
  EXPECT_EQ(result.err, "sorry\n");
  EXPECT_EQ(result.exit_code, 3);
}

TEST(Tool, ThatHangsFailsOrIsAbsentIsAnErrorOfItsOwnCode) {
  EXPECT_THAT([] { run_tool({.argv = {"sleep", "600"}}, {.timeout = Seconds(0)}); }, FailsWith("system.timeout"));
  EXPECT_THAT([] { tool_output({.argv = {"false"}}); }, FailsWith("system.tool-failed"));
  EXPECT_THAT([] { run_tool({.argv = {"sortie-no-such-program"}}); }, FailsWith("system.missing-program"));
}

TEST(AtomicFile, ThatIsNeverCommittedLeavesTheOldFileAndNothingElse) {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "new/file";
  write_file(path, "old");

  AtomicFile(path).write("new");

  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(path.parent_path()), {}), 1);
}

TEST(FullDisk, HasItsOwnCode) { EXPECT_EQ(system_error("write", "file", ENOSPC).code(), "system.disk-full"); }

TEST(FileLock, HasOneHolderAtATimeEvenWithinAProcess) {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "lock";
  {
    const FileLock lock = FileLock::acquire(path);
    EXPECT_FALSE(FileLock::try_acquire(path).has_value());
    EXPECT_TRUE(FileLock::is_held(path));
  }
  EXPECT_FALSE(FileLock::is_held(path));
}

TEST(ParallelFor, DoesEachItemOnceAndPassesAFailureOn) {
  std::atomic<std::size_t> sum = 0;
  parallel_for(1000, [&](std::size_t item) { sum += item; }, 4);
  EXPECT_EQ(sum, 499'500);

  EXPECT_THAT([] { parallel_for(8, [](std::size_t) { throw outside_error("test.failed", "failed"); }, 4); },
              FailsWith("test.failed"));
}

}  // namespace
}  // namespace sortie
