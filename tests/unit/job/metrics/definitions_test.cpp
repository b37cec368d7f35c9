#include "job/metrics/definitions.hpp"

#include "job/metrics/pattern.hpp"
#include "support/jobs.hpp"

namespace sortie::metrics {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Optional;

Findings findings_on(const std::string& job) {
  Findings findings;
  check_definitions(job_file(job), findings);
  return findings;
}

TEST(AMetricsRegex, MustCompileAndShouldHaveAGroup) {
  EXPECT_THAT(findings_on("metric_definitions: [{Name: a, Regex: '(.*)'}, {Name: b, Regex: '('}, {Name: c, Regex: x}]"),
              ElementsAre(IsError("metric.bad-regex", "metric_definitions[1].Regex"),
                          IsWarning("metric.no-group", "metric_definitions[2].Regex")));
}

TEST(AnObjective, MustNameOneDefinedMetric) {
  const std::string loss = "metric_definitions: [{Name: loss, Regex: '(.*)'}]\nobjective: ";

  EXPECT_THAT(findings_on(loss + "{minimize: loss}"), IsEmpty());
  EXPECT_THAT(findings_on(loss + "{minimize: lsos}"), ElementsAre(IsError("metric.unknown", "objective.minimize")));
  EXPECT_THAT(findings_on(loss + "{minimize: loss, maximize: loss}"),
              ElementsAre(IsError("metric.two-objectives", "objective")));
}

TEST(AnObjective, NeedsNoDefinitionButALikelyTypoIsReported) {
  EXPECT_THAT(findings_on("objective: {minimize: val_loss}"), IsEmpty());
  EXPECT_THAT(findings_on("objective: {maximize: spread}"), IsEmpty());
  EXPECT_THAT(findings_on("objective: {minimize: val_lsos}"),
              ElementsAre(IsWarning("metric.unknown", "objective.minimize")));
}

TEST(TheLikelyObjective, PrefersHeldOutData) {
  EXPECT_THAT(likely_objective({"lr", "train_loss", "val/acc"}), Optional(FieldsAre("val/acc", true, false)));
  EXPECT_THAT(likely_objective({"lr", "train_loss"}), Optional(FieldsAre("train_loss", false, false)));
}

TEST(TheLikelyObjective, IsKnownByWholeWordsOnly) { EXPECT_FALSE(likely_objective({"accumulation", "glossary"})); }

TEST(APatternsMatch, IsTheFirstGroupThatTookPart) {
  auto pattern = Pattern::compile(R"(loss=(\S+)|cost (\S+))").value();

  EXPECT_EQ(pattern.find_in("step 3 cost 0.5").text, "0.5");
  EXPECT_EQ(pattern.find_in("step 3").outcome, Pattern::Outcome::absent);
}

}  // namespace
}  // namespace sortie::metrics
