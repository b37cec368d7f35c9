#include "runs/clean.hpp"

#include "runs/control.hpp"
#include "runs/fake_engine.hpp"

namespace sortie::runs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

class Clean : public WithFakeEngine {
 protected:
  sortie::Run ended_job(const std::string& name) {
    auto run = submit_job(name);
    set_state(name, State::succeeded);
    return run;
  }

  /// Returns the runs that were spared, each with the reason.
  Named<std::string> clean_up(const CleanRequest& request = {}) {
    clock.advance(Seconds(1));
    Cleaning cleaning = plan_cleaning(request, engines, findings);
    clean(cleaning, engines, findings);
    return cleaning.spared;
  }

  Findings findings;
};

TEST_F(Clean, RemovesOnlyRunsThatEndedLongEnoughAgo) {
  const auto old = ended_job("old");
  submit_job("queued");
  clock.advance(Seconds(100));
  ended_job("new");

  clean_up({.older_than = Seconds(50)});

  EXPECT_THAT(cluster.released, ElementsAre("old"));
  EXPECT_FALSE(fs::exists(old.folder));
}

TEST_F(Clean, OfARecordThatMayBeACopyLeavesResultsWithTheEngineAndSaysSo) {
  std::vector runs{ended_job("saved"), ended_job("empty")};
  cluster.jobs["saved"].results = "/shared/saved";
  for (sortie::Run& run : runs) {
    run.first_folder.clear();
    write_file(run.folder / "events.jsonl", R"({"event": "created", "time": 1})"
                                            "\n" +
                                                read_file(run.folder / "events.jsonl"));
  }

  clean_up({.runs = runs});

  EXPECT_THAT(cluster.released, ElementsAre("empty"));
  EXPECT_THAT(findings.at(0).message, HasSubstr("stay at /shared/saved"));
}

TEST_F(Clean, SparesResultsUntilTheyHaveBeenFetched) {
  const auto run = ended_job("job");
  cluster.jobs["job"].results = "/shared/job";
  EXPECT_THAT(clean_up(), ElementsAre(Pair(run.id, HasSubstr("/shared/job were never fetched"))));

  fetch(run, home.path() / "results", engines);

  EXPECT_THAT(clean_up(), IsEmpty());
  EXPECT_THAT(cluster.released, ElementsAre("job"));
}

TEST_F(Clean, SparesARunThatAnotherNamesUntilThatOneHasEnded) {
  const auto first = ended_job("first");
  submit_job("second", Value::map({{"hyperparameters", Value::map({{"from", first.folder.string()}})}}));
  EXPECT_THAT(clean_up(), ElementsAre(Pair(first.id, HasSubstr("has not ended, needs it"))));

  set_state("second", State::failed);

  EXPECT_THAT(clean_up(), IsEmpty());
}

TEST_F(Clean, SparesARunThatAGroupStillWaitsFor) {
  const auto first = ended_job("first");
  const auto group = record_group({{"later"}}, {.after = {first.id}});
  EXPECT_THAT([&] { clean_up({.runs = {first}}); }, FailsWith("run.needed"));

  advance(group);

  EXPECT_THAT(clean_up({.runs = {first}}), IsEmpty());
}

TEST_F(Clean, RemovesARunThatHoldsAnothersCheckpointsOnlyTogetherWithIt) {
  const auto first = ended_job("first");
  const auto second = ended_job("second");
  cluster.jobs["second"].checkpoints = {"fake", first.folder / "checkpoints"};
  EXPECT_THAT([&] { clean_up({.runs = {first}}); }, FailsWith("run.needed"));

  clean_up({.runs = {first, second}});

  EXPECT_THAT(cluster.released, ElementsAre("first", "second"));
}

TEST_F(Clean, KeepsARunWhoseEngineCannotReleaseIt) {
  const auto run = ended_job("job");
  cluster.release_error = failure(Cause::transient);

  clean_up();

  EXPECT_THAT(findings, ElementsAre(IsError("fake.failed", "")));
  EXPECT_TRUE(fs::exists(run.folder));
}

}  // namespace
}  // namespace sortie::runs
