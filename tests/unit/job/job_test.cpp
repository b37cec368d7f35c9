#include <gmock/gmock.h>

#include "core/config/read.hpp"
#include "core/config/resolve.hpp"
#include "job/keys.hpp"
#include "job/name.hpp"
#include "job/placeholders.hpp"
#include "support/findings.hpp"

namespace sortie::job {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Value yaml(std::string text) {
  return config::parse({.name = "job.yaml", .text = std::move(text), .folder = "/project"});
}

Shape shape_with(std::vector<Field> further) {
  auto groups = common_keys({"here", "there"});
  groups.push_back({"Further", std::move(further)});
  return shape_of(groups);
}

TEST(AnEmptyJob, HasTheDefaultsOfTheTable) {
  Findings findings;
  const Job job = decode(yaml("{}"), shape_with({}), findings);

  EXPECT_THAT(findings, IsEmpty());
  EXPECT_EQ(job.instance_count, 1);
  EXPECT_EQ(job.max_run, std::nullopt);
  EXPECT_EQ(job.stop_grace, Seconds(120));
  EXPECT_EQ(job.python, "python3");
}

TEST(AnInput, IsNamedTrainingWhenItStandsAlone) {
  for (const char* text : {"inputs: data/", "inputs: {s3_data: data}", "inputs: {training: 'file://data'}"}) {
    Findings findings;
    const Job job = decode(yaml(text), shape_with({}), findings);

    ASSERT_EQ(job.inputs.size(), 1U) << text;
    EXPECT_EQ(job.inputs[0].first, "training");
    EXPECT_EQ(job.inputs[0].second.location.resolved(), "/project/data");
  }
}

TEST(KeysOfAnotherBackend, ShareOneNoteUnlessTheJobWouldMeanSomethingElse) {
  const auto anything = std::make_shared<const Shape>();
  const Shape shape =
      shape_with({{.name = "a", .shape = anything, .backends = {"there"}},
                  {.name = "b", .shape = anything, .backends = {"there"}},
                  {.name = "c", .shape = anything, .backends = {"there"}, .elsewhere = Severity::error}});
  Findings findings;

  report_foreign_keys(decode(yaml("{backend: here, a: 1, b: 1, c: 1}"), shape, findings), shape, findings);

  EXPECT_THAT(findings, ElementsAre(IsError("job.not-honoured", "c"), IsNote("job.other-backend", "a")));
  EXPECT_EQ(findings.back().message, "not used on here: a, b");
}

TEST(AStoredJob, ResolvesToTheSameValuesAndLateReferences) {
  Findings findings;
  const auto resolve = [&](const Value& value) { return config::resolve(value, findings, {.provide = placeholder}); };
  const Value job =
      resolve(yaml(R"(args: ['\${a}', 'x\\${job_name}\', '${paths.model}${node.rank}', '$${job_name}'])"));

  EXPECT_EQ(resolve(unresolved(job)), job);
  EXPECT_THAT(findings, IsEmpty());
}

TEST(Rewriting, ChangesEachTextInItsPlace) {
  const Value original = yaml("a: {b: [x, {c: x}], d: x}\nkept: {e: 1, f: z}");
  Value value = original;

  rewrite_texts(value, [](const std::string& text, const std::string& key) { return text == "x" ? key : text; });

  EXPECT_EQ(value, yaml("a: {b: ['a.b[0]', {c: 'a.b[1].c'}], d: a.d}\nkept: {e: 1, f: z}"));
  EXPECT_EQ(value["a"]["d"].position().column, original["a"]["d"].position().column);
  EXPECT_EQ(original["a"]["d"].text(), "x");
}

TEST(AGeneratedName, CutsItsBaseAndNeverItsEnd) {
  const Time time(Seconds(1'700'000'000));

  EXPECT_EQ(generated_name("_my.model_", time, "abcdefghjk", 63), "my-model-2023-11-14-22-13-20-abcdef");
  EXPECT_EQ(generated_name("abc_def", time, "abcdefghjk", 31), "abc-2023-11-14-22-13-20-abcdef");
  EXPECT_EQ(generated_name("日本", time, "abcdefghjk", 63), "job-2023-11-14-22-13-20-abcdef");
}

}  // namespace
}  // namespace sortie::job
