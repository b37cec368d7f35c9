#include "core/base/files.hpp"
#include "job/node/arguments.hpp"
#include "job/node/git_keys.hpp"
#include "job/node/node_spec.hpp"
#include "support/jobs.hpp"

namespace sortie::node {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

Strings words_for(const std::string& style, const std::string& hyperparameters) {
  return script_arguments(job_with("{argument_style: " + style + ", hyperparameters: " + hyperparameters + "}"));
}

TEST(ScriptArguments, AreSortedAndSpeltAsPythonInSageMakersStyle) {
  EXPECT_THAT(words_for("sagemaker", "{sizes: [1, 2], amp: true, n: 3}"),
              ElementsAre("--amp", "True", "-n", "3", "--sizes", "[1, 2]"));
}

TEST(ScriptArguments, AreSwitchesAndSpreadListsInTheFlagStyle) {
  EXPECT_THAT(words_for("flags", "{sizes: [1, 2], amp: true, debug: false}"),
              ElementsAre("--sizes", "1", "2", "--amp"));
}

TEST(ScriptArguments, QuoteTextThatHydraWouldReadAsAnotherType) {
  EXPECT_THAT(words_for("hydra", "{model: {depth: 2, tag: '10', name: big}}"),
              ElementsAre("model.depth=2", "model.tag='10'", "model.name=big"));
}

TEST(ScriptArguments, StartWithArgsAndLeaveOutReservedNames) {
  EXPECT_THAT(script_arguments(job_with("{args: [fit], hyperparameters: {lr: 1, sagemaker_region: x}}")),
              ElementsAre("fit", "--lr", "1"));
}

TEST(SharedFolders, MoveAContainersCheckpointPathIntoTheRunAndKeepAnyOther) {
  EXPECT_EQ(shared_folders(job_with("checkpoint_local_path: /opt/ml/saved"), "/run").checkpoints, "/run/checkpoints");
  EXPECT_EQ(shared_folders(job_with("checkpoint_local_path: /fsx/saved"), "/run").checkpoints, "/fsx/saved");
}

TEST(PathValues, NameEachInput) {
  EXPECT_THAT(path_values(container_folders(job_with("inputs: s3://bucket/data"))),
              Contains(Pair("paths.inputs.training", "/opt/ml/input/data/training")));
}

TEST(NodeEnvironment, TakesTheJobsVariableOverTheEngines) {
  const NodeSpec node = node_spec(job_with("{module: m, environment: {A: job}}"), {},
                                  {.environment = {{"A", "engine"}, {"B", "engine"}}});

  EXPECT_THAT(node.env, ElementsAre(Pair("B", "engine"), Pair("A", "job")));
}

TEST(StartCommand, RunsTheSetupScriptOnlyForAJobWithSetup) {
  EXPECT_THAT(start_command(node_spec(job_with("module: m"), {}, {}), "/launch"),
              ElementsAre("python3", "/launch/runner.pyz", "/launch/node.json"));
  EXPECT_THAT(start_command(node_spec(job_with("{module: m, setup: 'true'}"), {}, {}), "/launch"),
              Contains("/launch/setup.sh"));
}

TEST(GitCredentials, AreTakenOutOfTheKeysAndTheAddress) {
  Value document = job_file("git_config: {repo: 'https://me:in-url@host/r.git', token: in-key}");

  EXPECT_THAT(remove_credentials(document, "git_config"), testing::IsSupersetOf({"in-key", "in-url"}));
  EXPECT_EQ(document, job_file("git_config: {repo: 'https://host/r.git'}"));
}

TEST(APathInARepository, MayNotLeadOutOfIt) {
  Findings findings;

  EXPECT_EQ(path_in_repository("src/../tools/", "source_dir", findings), "tools");
  path_in_repository("src/../../train.py", "entry_point", findings);
  EXPECT_THAT(findings, ElementsAre(IsError("git.outside-repository", "entry_point")));
}

class JobCode : public testing::Test {
 protected:
  JobCode() {
    make_folders(project_.path() / "src");
    for (const char* file : {"src/train.py", "src/model.py", "other.py"}) write_file(project_.path() / file, file);
  }

  Code code_of(const std::string& job) { return find_code(job_with(job, project_.path()), findings_); }

  static Strings paths_in(const Code& code) {
    Strings paths;
    for (const auto& file : code.manifest.files) paths.push_back(file.path);
    return paths;
  }

  TemporaryFolder project_;
  Findings findings_;
};

TEST_F(JobCode, IsTheEntryPointAloneWithoutASourceDir) {
  EXPECT_THAT(paths_in(code_of("entry_point: src/train.py")), ElementsAre("train.py"));
  EXPECT_THAT(findings_, IsEmpty());
}

TEST_F(JobCode, HoldsTheSourceDirAndTheDependencies) {
  EXPECT_THAT(paths_in(code_of("{entry_point: train.py, source_dir: src, dependencies: [other.py]}")),
              ElementsAre("model.py", "other.py", "train.py"));
  EXPECT_THAT(findings_, IsEmpty());
}

TEST_F(JobCode, RefusesAnEntryPointOutsideTheSourceDir) {
  code_of("{entry_point: ../other.py, source_dir: src}");

  EXPECT_THAT(findings_, ElementsAre(IsError("code.outside-source-dir", "entry_point")));
}

TEST_F(JobCode, ReportsAUsersFileInThePlaceOfAnAddedOneUnlessThatYields) {
  Code code = code_of("{entry_point: train.py, source_dir: src}");

  add_files(code, {{.file = {"train.py", "ours"}, .yields = true}, {.file = {"recipe.yaml", "ours"}}}, findings_);
  EXPECT_THAT(paths_in(code), ElementsAre("model.py", "recipe.yaml", "train.py"));
  EXPECT_THAT(findings_, IsEmpty());

  add_files(code, {{.file = {"model.py", "ours"}}}, findings_);
  EXPECT_THAT(findings_, ElementsAre(IsError("code.clash", "source_dir")));
}

}  // namespace
}  // namespace sortie::node
