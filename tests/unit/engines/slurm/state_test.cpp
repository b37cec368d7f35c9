#include "engines/slurm/state.hpp"

#include <gmock/gmock.h>

#include "engines/slurm/login.hpp"
#include "engines/slurm/time_limit.hpp"

namespace sortie::slurm {
namespace {

using testing::HasSubstr;

std::optional<JobRow> row(const std::string& state, const std::string& exit = "0:0") {
  return parse_job_rows("7|" + state + "|" + exit + "|100|200|2|n[1-2]|None|/runs/a").at(0);
}

Traces traces(const Named<std::string>& records) {
  Traces all;
  for (const auto& [name, content] : records) all.add(name, content);
  return all;
}

std::string result(const std::string& outcome, int code) {
  return R"({"time": 1, "outcome": ")" + outcome + R"(", "exit_code": )" + std::to_string(code) + "}";
}

TEST(JobRows, ComeFromEitherToolAmongWarnings) {
  const auto rows = parse_job_rows("squeue: warning: old\n8|CANCELLED by 1000|0:15|None|9|1|||/a|b\n");

  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].state, "CANCELLED");
  EXPECT_EQ(rows[0].started, std::nullopt);
  EXPECT_EQ(rows[0].folder, "/a|b");
}

TEST(JobRows, TakeNumbersBeyondAnyClockOrSignalInTheirStride) {
  const auto rows = parse_job_rows("8|FAILED|0:9223372036854775807|16232872023287207|-5|1|||/a");

  EXPECT_EQ(rows.at(0).started, std::nullopt);
  EXPECT_EQ(rows.at(0).ended, std::nullopt);
  EXPECT_EQ(rows.at(0).exit_code, 255);
}

TEST(JobRows, GiveExitCodesAsAShellDoes) {
  for (const auto& [text, code] : Named<int>{{"7:0", 7}, {"0:9", 137}, {"1792", 7}, {"15", 143}, {"0", 0}}) {
    EXPECT_EQ(row("FAILED", text)->exit_code, code) << text;
  }
}

TEST(Run, HasNotEndedWhileSlurmMayStillRequeueIt) {
  const Traces signalled = traces({{"claim", "7"}, {"ending", "slurm 143 200"}, {"result", result("stopped", 0)}});

  EXPECT_EQ(status_of(row("COMPLETING"), signalled, 1).state, State::running);
  EXPECT_EQ(status_of(row("PENDING"), signalled, 1).state, State::queued);
  EXPECT_EQ(status_of(row("PREEMPTED"), signalled, 1).state, State::stopped);
  EXPECT_EQ(status_of(std::nullopt, signalled, 1).state, State::stopped);
}

TEST(Run, CountsTheTimeOfItsAttemptsAndNotTheWaitsBetweenThem) {
  const Status status = status_of(row("PENDING"), traces({{"claim", "7"}, {"progress", "100 30\n"}}), 2);

  EXPECT_EQ(status.details["training_seconds"].integer(), 60);
}

TEST(JobRows, HaveAMeaningInEveryStateUpToSlurm26) {
  // From job_state_string() in slurm_protocol_defs.c.
  for (const auto& state :
       split("COMPLETING STAGE_OUT CONFIGURING EXPEDITING RESIZING REQUEUED REQUEUE_FED REQUEUE_HOLD "
             "SPECIAL_EXIT STOPPED REVOKED RESV_DEL_HOLD SIGNALING PENDING RUNNING SUSPENDED COMPLETED "
             "CANCELLED FAILED TIMEOUT NODE_FAIL PREEMPTED BOOT_FAIL DEADLINE OUT_OF_MEMORY",
             ' ')) {
    EXPECT_NE(status_of(row(state)).state, State::unknown) << state;
  }
  EXPECT_FALSE(row("EXPEDITING")->has_ended());
  EXPECT_FALSE(row("REVOKED")->has_ended());
}

TEST(Run, ThatHasFinishedDoesNotWaitForItsNodesToComplete) {
  const Traces done = traces({{"claim", "7"}, {"ending", "finished 0 200"}, {"result", result("succeeded", 0)}});

  EXPECT_EQ(status_of(row("COMPLETING"), done, 2).state, State::succeeded);
}

TEST(Run, FailsWhenANodeDiedWithoutAResultAndTheOthersWereEnded) {
  const Status status = status_of(row("OUT_OF_MEMORY"),
                                  traces({{"claim", "7"},
                                          {"ending", "finished 137 200"},
                                          {"batch_log", "task 1: Out Of Memory"},
                                          {"result", result("stopped", 143)}}),
                                  2);

  EXPECT_EQ(status.state, State::failed);
  EXPECT_THAT(status.reason, HasSubstr("Out Of Memory"));
}

TEST(Run, ThatNeverReachedItsFolderSaysWhatToCheck) {
  const Status status = status_of(row("FAILED", "0:53"), traces({{"claim", ""}}), 1);

  EXPECT_TRUE(status.outside_failure);
  EXPECT_THAT(status.reason, HasSubstr("slurm.workdir"));
}

TEST(Run, IsUnknownWhenNeitherSlurmNorTheFolderCanTell) {
  EXPECT_EQ(status_of(std::nullopt, Traces{}, 1).state, State::unknown);
  EXPECT_EQ(status_of(row("A_STATE_OF_NEXT_YEAR"), traces({{"claim", "7"}}), 1).state, State::unknown);
}

TEST(Run, LeavesOutTrainingTimeThatCannotBeTrue) {
  const auto details = [](const std::string& seconds) {
    return status_of(row("RUNNING"), traces({{"claim", "7"}, {"progress", "100 " + seconds}}), 2).details;
  };

  EXPECT_EQ(details("0")["training_seconds"], Value(0));
  EXPECT_EQ(details("2147483647")["training_seconds"].integer(), 4294967294);
  for (const char* seconds : {"-1", "2147483648", "9223372036854775807"})
    EXPECT_FALSE(details(seconds).contains("training_seconds")) << seconds;
}

TEST(TimeLimit, TakesEachFormOfSbatchAndDurations) {
  const Named<int> forms{{"5", 300},       {"5:30", 330},      {"1:00:01", 3601}, {"2-3", 183600},
                         {"0-1:30", 5400}, {"1-0:0:1", 86401}, {"90s", 90}};
  for (const auto& [text, seconds] : forms) EXPECT_EQ(parse_time_limit(text), Seconds(seconds)) << text;
  for (const char* text : {"", "0", "-5", "1-", "1:2:3:4", "1-2-3", "1.5", "UNLIMITED", "99999999999999999999"}) {
    EXPECT_EQ(parse_time_limit(text), std::nullopt) << text;
  }
}

TEST(TimeLimit, ReadsBackRoundedUpToAMinute) {
  for (Seconds limit(1); limit < std::chrono::days(400); limit = limit * 3 + Seconds(7)) {
    EXPECT_EQ(parse_time_limit(format_time_limit(limit)), std::chrono::ceil<std::chrono::minutes>(limit));
  }
}

TEST(Records, HoldAnyBytesAndAreRefusedWhenCutShort) {
  const std::string bytes("a 1\n\0\xff", 6);
  const std::string text = "log 6\n" + bytes;

  EXPECT_EQ(parse_records(text + "id 0\n"), (Named<std::string>{{"log", bytes}, {"id", ""}}));
  for (std::size_t size = 1; size < text.size(); ++size) EXPECT_EQ(parse_records(text.substr(0, size)), std::nullopt);
}

TEST(Traces, ProveTheEndByARecordedCauseOrByAStopOfAJobThatShowsNoLife) {
  EXPECT_TRUE(Traces{.cause = "finished"}.prove_the_end());
  EXPECT_TRUE(Traces{.stop_requested = true}.prove_the_end());
  EXPECT_FALSE((Traces{.stop_requested = true, .is_beating = true}.prove_the_end()));
  EXPECT_FALSE(Traces{.cause = "slurm"}.prove_the_end()) << "Slurm may have requeued it";
  EXPECT_FALSE(Traces{.claim = "7"}.prove_the_end());
}

}  // namespace
}  // namespace sortie::slurm
