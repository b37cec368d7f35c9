#include "job/rules/rules.hpp"

#include "support/jobs.hpp"

namespace sortie::rules {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Findings findings_on(const std::string& job, const Facts& facts = {}) {
  Findings findings;
  check_job(job_with(job), facts, findings);
  return findings;
}

TEST(AJob, NeedsExactlyOneProgram) {
  EXPECT_THAT(findings_on("module: m"), IsEmpty());
  EXPECT_THAT(findings_on("{}"), ElementsAre(IsError("program.missing", "entry_point")));
  EXPECT_THAT(findings_on("{module: m, command: [c]}"), ElementsAre(IsError("program.several", "command")));
}

TEST(AJob, MayLeaveItsProgramToTheImageOnlyInAContainer) {
  EXPECT_THAT(findings_on("image_uri: i", {.folders = {.container = true}}), IsEmpty());
  EXPECT_THAT(findings_on("image_uri: i"), ElementsAre(IsError("program.missing", "entry_point")));
}

TEST(Torchrun, StartsNeitherACommandNorAShellScript) {
  EXPECT_THAT(findings_on("{command: [c], distribution: torchrun}"),
              ElementsAre(IsError("distribution.with-command", "distribution")));
  EXPECT_THAT(findings_on("{entry_point: run.sh, distribution: torchrun}"),
              ElementsAre(IsError("distribution.needs-python", "entry_point")));
}

TEST(ASecretInAStore, NeedsAnEngineThatCanReadIt) {
  const std::string job = "{module: m, secrets: {KEY: {ssm: name}}}";

  EXPECT_THAT(findings_on(job), ElementsAre(IsError("secret.not-honoured", "secrets.KEY")));
  EXPECT_THAT(findings_on(job, {.abilities = {.aws_secrets = true}}), IsEmpty());
}

TEST(AContainersPath, DrawsAWarningOutsideAContainer) {
  const std::string job = "{module: m, args: [--out, /opt/ml/model]}";

  EXPECT_THAT(findings_on(job), ElementsAre(IsWarning("path.no-container", "args[1]")));
  EXPECT_THAT(findings_on(job, {.folders = {.container = true}}), IsEmpty());
}

TEST(AnArgument, MayBeAsLongAsLinuxTakes) {
  const auto job_with_argument = [](std::size_t size) { return "{module: m, args: [" + std::string(size, 'x') + "]}"; };

  EXPECT_THAT(findings_on(job_with_argument(131071)), IsEmpty());
  EXPECT_THAT(findings_on(job_with_argument(131072)), ElementsAre(IsError("argument.too-long", "args")));
}

TEST(APlainChannel, MayNotBeSharded) {
  Findings findings;
  check_plain_channels(job_with("inputs: {a: {s3_data: 's3://b', input_mode: File, distribution: ShardedByS3Key}}"),
                       findings);

  EXPECT_THAT(findings, ElementsAre(IsError("input.not-honoured", "inputs.a.distribution")));
}

TEST(FinishedFindings, AreInFileOrderAndEachGivenOnce) {
  const Findings found{{.code = "x.late", .key = "b"}, {.code = "x.early", .key = "a"}, {.code = "x.late", .key = "b"}};

  EXPECT_THAT(finish_findings(found, job_file("a: 1\nb: 2\n"), {}),
              ElementsAre(IsError("x.early", "a"), IsError("x.late", "b")));
}

TEST(FinishedFindings, LackWhatOnlyFollowsFromAnUnreadableValue) {
  const Findings found{{.code = "job.wrong-type", .key = "a"}, {.code = "program.missing", .key = "a"}};

  EXPECT_THAT(finish_findings(found, job_file("a: 1"), {}), ElementsAre(IsError("job.wrong-type", "a")));
}

TEST(FinishedFindings, AreWarningsWhenTheirGroupIsAllowed) {
  const Findings found{{.code = "code.clash", .key = "a"}, {.code = "codec.bad", .key = "b"}};

  EXPECT_THAT(finish_findings(found, job_file("a: 1\nb: 2\n"), {"code"}),
              ElementsAre(IsWarning("code.clash", "a"), IsError("codec.bad", "b")));
}

TEST(MaskedFindings, KeepTheColumnsOfTheLinesThatTheyQuote) {
  Findings findings =
      finish_findings({{.code = "x.y", .key = "a", .message = "is hunter2"}}, job_file("a: hunter2"), {});
  mask_secrets(findings, {"hunter2"});

  EXPECT_EQ(findings.front().message, "is *******");
  EXPECT_EQ(findings.front().position.source->text, "a: *******");
}

}  // namespace
}  // namespace sortie::rules
