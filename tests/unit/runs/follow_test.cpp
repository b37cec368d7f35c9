#include "runs/follow.hpp"

#include "runs/control.hpp"
#include "runs/fake_engine.hpp"

namespace sortie::runs {
namespace {

class Following : public WithFakeEngine {
 protected:
  Status follow(const sortie::Run& run) {
    return Follower(run, engines, {.on_log = [&](const LogChunk& chunk) { log += chunk.bytes; }}).follow();
  }

  std::string log;
};

TEST_F(Following, WaitsForLinesThatArriveWithinTheEnginesDelay) {
  const auto run = submit_job("job");
  cluster.jobs["job"].log = {{now(), "early "}, {now() + Seconds(4), "late"}, {now() + Seconds(60), " too late"}};
  set_state("job", State::succeeded);

  EXPECT_EQ(follow(run).state, State::succeeded);
  EXPECT_EQ(log, "early late");
}

TEST_F(Following, GivesEachLineOfAGroupsJobsOnce) {
  const auto group = record_group({{"a"}, {"b"}});
  advance(group);
  cluster.jobs["a"] = {.status = {.state = State::succeeded}, .log = {{now(), "a1 "}, {now() + Seconds(4), "a2"}}};
  cluster.jobs["b"] = {.status = {.state = State::failed}, .log = {{now(), "b1 "}}};

  EXPECT_EQ(follow(group).state, State::failed);
  EXPECT_EQ(log, "a1 b1 a2");
}

TEST_F(Following, TriesThreeTimesWhenTheEngineDoesNotAnswer) {
  const auto run = submit_job("job");
  cluster.status_error = failure(Cause::transient);

  EXPECT_THAT([&] { follow(run); }, FailsWith("fake.failed"));
  EXPECT_EQ(cluster.status_calls, 3);
}

TEST_F(Following, EndsWhenTheStateStaysUnknown) {
  const auto run = submit_job("job");
  set_state("job", State::unknown);

  EXPECT_EQ(follow(run).state, State::unknown);
}

TEST_F(Following, StartsAtTheLastLinesAndThenGivesAllThatIsNew) {
  const auto run = submit_job("job");
  cluster.jobs["job"].log = {{now(), "1\n2\n"}, {now(), "3\n"}, {now() + Seconds(4), "4\n5\n6\n"}};
  set_state("job", State::succeeded);

  Follower(run, engines, {.on_log = [&](const LogChunk& chunk) { log += chunk.bytes; }, .tail = 2}).follow();

  EXPECT_EQ(log, "2\n3\n4\n5\n6\n");
}

TEST_F(Following, TellsOfChangesOnlyNowAndThenIfAskedToBeCalm) {
  const auto run = submit_job("job");
  const Time start = now();
  std::vector<Time> told;
  const auto change = [&] {
    cluster.jobs["job"].status.reason += ".";
    if (now() - start > Seconds(150)) set_state("job", State::succeeded);
  };

  Follower(run, engines,
           {.on_log = [](const LogChunk&) {},
            .on_idle = change,
            .on_change = [&](const Status&) { told.push_back(now()); },
            .calm = Seconds(60)})
      .follow();

  ASSERT_EQ(told.size(), 3);
  EXPECT_GE(told[1] - told[0], Seconds(60));
}

using Results = WithFakeEngine;

TEST_F(Results, OfAGroupAreKeptOnlyWhereItsJobsKeepThem) {
  const auto group = record_group({{"a"}, {"b"}});
  advance(group);
  EXPECT_TRUE(keeps_results(group, engines));

  cluster.keeps_results = false;

  EXPECT_FALSE(keeps_results(group, engines));
}

}  // namespace
}  // namespace sortie::runs
