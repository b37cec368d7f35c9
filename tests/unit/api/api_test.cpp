#include "api/doctor.hpp"
#include "api/jobs.hpp"
#include "api/starter.hpp"
#include "core/config/json.hpp"
#include "support/jobs.hpp"
#include "support/own_home.hpp"

namespace sortie::api {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

class Api : public OwnHome {
 protected:
  Api() {
    for (const char* name : {"XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"}) ::setenv(name, home.path().c_str(), 1);
  }

  prepare::Request request_for(const std::string& job) {
    return {.origin = {.file = job_file(job, project.path()), .stands_alone = true}};
  }
  runs::JobSet jobs(const std::string& job) { return runs::job_set_of(request_for(job)); }
  Value started_job() {
    write_starter(project.path());
    return job_file(read_file(project.path() / "job.yaml"));
  }

  TemporaryFolder project;
  Progress silent;
  Engines engines{silent};
  job::Mask mask;
};

TEST_F(Api, CheckReportsEveryMistakeAndMakesNoPlan) {
  const Outcome outcome = check(jobs("{entry_point: absent.py, instance_cuont: 2}"), {}, mask, engines);

  EXPECT_THAT(outcome.findings,
              ElementsAre(IsError("code.missing", "entry_point"), IsError("job.unknown-key", "instance_cuont")));
  EXPECT_TRUE(outcome.plan.is_null());
}

TEST_F(Api, CheckShowsEachAlternativeOfEachJobToTheCaller) {
  std::vector<std::pair<std::size_t, std::size_t>> seen;
  const auto note = [&](std::size_t index, std::size_t alternative, prepare::Prepared&) {
    seen.emplace_back(index, alternative);
  };

  check(jobs("{command: [t], sweep: {grid: {note: [a, b]}}, fallback: [{args: [x]}]}"), {.on_job = note}, mask,
        engines);

  EXPECT_THAT(seen, ElementsAre(Pair(0, 0), Pair(0, 1), Pair(1, 0), Pair(1, 1)));
}

TEST_F(Api, ThePlanOfALoneJobHoldsItsFallbacks) {
  const Value whole = plan(jobs("{command: [t], fallback: [{args: [x]}]}"), mask, engines).plan;

  EXPECT_THAT(whole["node"]["args"].texts(), IsEmpty());
  EXPECT_THAT(whole["fallbacks"].item(0)["node"]["args"].texts(), ElementsAre("x"));
}

TEST_F(Api, ThePlanOfASweepSaysWhatEachJobVaries) {
  const Value plans =
      plan(jobs("{command: [t], sweep: {grid: {hyperparameters.lr: [1, 2]}}}"), mask, engines).plan["plans"];

  ASSERT_EQ(plans.size(), 2);
  EXPECT_EQ(plans.item(1)["varied"], Value::map({{"hyperparameters.lr", 2}}));
  EXPECT_THAT(plans.item(1)["node"]["args"].texts(), ElementsAre("--lr", "2"));
}

TEST_F(Api, TheMaskLearnsOfASecretEvenInAJobWithMistakes) {
  const std::string token = "hf_" + std::string(17, 'a') + std::string(17, 'B');

  check(jobs("{environment: {HF_TOKEN: " + token + "}}"), {}, mask, engines);

  EXPECT_THAT(mask.applied_to("it is " + token), Not(HasSubstr(token)));
}

TEST_F(Api, RunRecordsNothingWhenOneJobOfASweepHasAMistake) {
  const RunEvents events{.on_accepted = [](const Findings&) { FAIL(); }};

  const auto started = run(jobs("{command: [t], sweep: {grid: {instance_count: [1, 0]}}}"), events, mask, engines);

  ASSERT_FALSE(started);
  EXPECT_THAT(started.error().findings, Contains(IsError("job.out-of-range", "instance_count")));
  EXPECT_THAT(entries_of(home.path()), IsEmpty());
}

TEST_F(Api, RunReadsSecretsAndCheckDoesNot) {
  const auto job = jobs("{command: [t], secrets: {KEY: {env: SORTIE_TEST_UNSET}}}");

  EXPECT_THAT(check(job, {}, mask, engines).findings, IsEmpty());
  const auto started = run(job, {}, mask, engines);
  ASSERT_FALSE(started);
  EXPECT_THAT(started.error().findings, ElementsAre(IsError("secret.missing", "secrets.KEY")));
}

TEST(FindingsValue, HasNullForWhatIsNotKnown) {
  const auto source = std::make_shared<const Source>("job.yaml");

  const Value list = findings_value({{.code = "a.b", .position = {source}}, {.hint = "h", .position = {source, 2, 3}}});

  EXPECT_EQ(
      config::to_json(list.item(0)),
      R"({"severity":"error","code":"a.b","key":"","message":"","file":"job.yaml","line":null,"column":null,"hint":null})");
  EXPECT_EQ(Value::list({list.item(1)["line"], list.item(1)["column"], list.item(1)["hint"]}),
            Value::list({2, 3, "h"}));
}

TEST_F(Api, TheDoctorSumsUpAJobsFindings) {
  auto right = runs::plan_job(request_for("command: [t]"), engines);
  auto wrong = runs::plan_job(request_for("entry_point: absent.py"), engines);

  EXPECT_EQ(name_of(examine_job(right, false, engines).at(0).state), "ok");
  EXPECT_EQ(name_of(examine_job(wrong, false, engines).at(0).state), "failed");
}

TEST_F(Api, TheStarterInAnEmptyFolderHasNoMistakes) {
  EXPECT_THAT(write_starter(project.path()).written,
              ElementsAre(project.path() / "job.yaml", project.path() / "train.py"));
  EXPECT_FALSE(has_errors(check(jobs(read_file(project.path() / "job.yaml")), {}, mask, engines).findings));
  EXPECT_THAT([&] { write_starter(project.path()); }, FailsWith("init.exists"));
}

TEST_F(Api, TheStarterPrefersAProgramThatTrainsToOtherFiles) {
  for (const char* name : {"demo.py", "main_pretrain.py", "run.py", "tools/train.py"})
    write_file(project.path() / name, "if __name__ == '__main__': pass\n");
  write_file(project.path() / "trainer.py", "class Trainer: pass\n");

  EXPECT_EQ(started_job()["entry_point"].text(), "main_pretrain.py");
}

TEST_F(Api, TheStarterWritesAnOddNameAsText) {
  write_file(project.path() / "train: #1.py", "if __name__ == '__main__': pass\n");

  EXPECT_EQ(started_job()["entry_point"].text(), "train: #1.py");
}

}  // namespace
}  // namespace sortie::api
