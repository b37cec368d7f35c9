#include <random>

#include "core/config/json.hpp"
#include "core/config/merge.hpp"
#include "core/config/path.hpp"
#include "core/config/resolve.hpp"
#include "documents.hpp"

namespace sortie::config {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Resolving : public testing::Test {
 protected:
  Value resolved(std::string text, const ResolveOptions& options = {}) {
    return resolve(parsed(std::move(text)), findings, options);
  }

  /// `k0`, then keys that each follow `pattern`, in which {0} is the number before.
  static std::string series(const std::string& first, const std::string& pattern, int count, bool backwards = false) {
    std::string text = "k0: " + first + "\n";
    for (int n = 1; n <= count; ++n)
      text.insert(backwards ? 0 : text.size(),
                  fmt::format("k{}: {}\n", n, replace_all(pattern, "{0}", std::to_string(n - 1))));
    return text;
  }

  Findings findings;
};

TEST_F(Resolving, KeepsTheAskersPositionAndTheTargetsSpelling) {
  const Value root = resolved("version: 1.10\nm: {x: 1}\nv: ${version}\nn: ${m}\n");

  EXPECT_EQ(root["v"].spelling(), "1.10");
  EXPECT_EQ(shown(root["v"].position()), "3:4+10");
  EXPECT_EQ(shown(root["n"]["x"].position()), "2:8+1");
}

TEST_F(Resolving, ReportsEachCauseOnceAndNothingForWhatDependsOnIt) {
  const Value root = resolved(
      "a: ${l[0]}/x\nl: ['${epoks}']\nepochs: ???\nb: ${epochs}\nc: ${d}\nd: ${c}\ne: n${l}\nf: ${HOME}\nfine: 1");

  ASSERT_THAT(findings, ElementsAre(IsError("config.missing-key", "l[0]"), IsError("config.missing-value", "epochs"),
                                    IsError("config.cycle", "d"), IsError("config.missing-key", "f")));
  EXPECT_EQ(findings[0].hint, "did you mean epochs?");
  EXPECT_THAT(findings[2].message, HasSubstr("c -> d -> c"));
  EXPECT_THAT(findings[3].hint, HasSubstr("${oc.env:HOME}"));
  EXPECT_EQ(to_json(root),
            R"({"a":null,"l":[null],"epochs":null,"b":null,"c":null,"d":null,"e":null,"f":null,"fine":1})");
}

TEST_F(Resolving, DoesArithmeticOnQuotedNumbers) {
  const Value root =
      resolved("n: '3'\nr: '0.5'\nv:\n- ${multiply:${n},8}\n- ${add:${n},${r}}\n- ${divide_ceil:${n},2}");

  EXPECT_EQ(to_json(root["v"]), "[24,3.5,2]");
}

TEST_F(Resolving, GivesEachKindOfMistakeItsCode) {
  const Named<std::string> mistakes{{"${multiply:4294967296,4294967296}", "config.overflow"},
                                    {"${add:9223372036854775807,1}", "config.overflow"},
                                    {"${divide_ceil:1e300,1}", "config.overflow"},
                                    {"${divide_floor:1,0}", "config.bad-argument"},
                                    {"${add:true,1}", "config.bad-argument"},
                                    {"${add:'8 nodes',1}", "config.bad-argument"},
                                    {"${oc.evn:X}", "config.unknown-resolver"},
                                    {"${oc.env:SORTIE_NEVER_SET}", "config.unset-variable"},
                                    {"${a b}", "config.bad-interpolation"},
                                    {"${}", "config.bad-interpolation"},
                                    {"x${m}", "config.cycle"},
                                    {"${m}", "config.cycle"},
                                    {"${...a}", "config.missing-key"}};
  for (const auto& [text, code] : mistakes) {
    findings.clear();
    resolved("m:\n  v: " + text);
    EXPECT_THAT(findings, ElementsAre(IsError(code, "m.v"))) << text;
  }
}

TEST_F(Resolving, TakesProvidedValuesAsTheyAreAndLeavesDeferredKeysAlone) {
  const ResolveOptions options{
      .provide = [](std::span<const std::string> steps) -> std::optional<Value> {
        if (join(steps, "/") != "paths/model") return std::nullopt;
        return Value("\0${m}\0"s);
      },
      .call = [](std::string_view, std::span<const Value> arguments) { return std::optional<Value>(arguments.size()); },
      .root_aliases = {"self"},
      .deferred = {"later"}};

  const Value root = resolved(
      "a: ${paths.model}/x\nb: ${self.later.good}\nc: ${count:1,2}\nlater: {good: '${c}', bad: '${no}'}", options);

  EXPECT_EQ(root["a"].text(), "\0${m}\0/x"s);
  EXPECT_EQ(root["b"].integer(), 2);
  EXPECT_EQ(root["later"]["good"].text(), "${c}");
  EXPECT_THAT(findings, IsEmpty());
}

TEST_F(Resolving, RefusesWhatExpandsPastALimit) {
  for (const bool backwards : {false, true}) {
    EXPECT_EQ(resolved(series("7", "${k{0}}", 256, backwards))["k256"].integer(), 7);
    EXPECT_THAT([&] { resolved(series("7", "${k{0}}", 257, backwards)); }, FailsWith("limit.reference-chain"));
    EXPECT_THAT([&] { resolved(series("x", "${k{0}}${k{0}}", 60, backwards)); }, FailsWith("limit.text"));
    EXPECT_THAT([&] { resolved(series("x", "['${k{0}}', '${k{0}}']", 60, backwards)); }, FailsWith("limit.values"));
    EXPECT_THAT([&] { resolved(series("x", "['${k{0}}']", 3000, backwards)); }, FailsWith("limit.nesting"));
  }
  EXPECT_THAT([&] { resolved("a: " + repeated("${", 100'000)); }, FailsWith("limit.nesting"));
  EXPECT_THAT([&] { resolved("a_text: \\${oc.decode:\\${a_text}}\nb: ${oc.decode:${a_text}}"); },
              FailsWith("limit.nesting"));
  EXPECT_THAT([&] { resolved(series("1", repeated("${add:", 200) + "${k{0}}" + repeated("}", 200), 200, true)); },
              FailsWith("limit.nesting"));
}

TEST_F(Resolving, EndsInAValueOrAFindingWhateverTheText) {
  const Strings pieces{"${",
                       "${",
                       "}",
                       "}",
                       "${a}",
                       "${m}",
                       "a",
                       "m",
                       "l",
                       ".",
                       "[",
                       "]",
                       "{",
                       ":",
                       ",",
                       "'",
                       "\\",
                       " ",
                       "0",
                       "${oc.select:",
                       "${oc.decode:",
                       "${oc.create:",
                       "${oc.dict.values:",
                       "${add:"};
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  const auto text = [&] {
    std::string made;
    for (auto count = random() % 7; count > 0; --count) made += pieces[random() % pieces.size()];
    return made;
  };
  for (int round = 0; round < 3000; ++round) {
    findings.clear();
    const Value root = Value::map({{"a", text()}, {"m", Value::map({{"a", text()}})}, {"l", Value::list({text()})}});
    const Value result = resolve(root, findings);
    for (const auto& finding : findings) ASSERT_TRUE(lookup(result, finding.key).is_null()) << to_json(root);
    ASSERT_LE(findings.size(), 3) << to_json(root);
  }
}

TEST(Merge, JoinsMapsReplacesAllElseAndPointsAtTheLaterLayer) {
  Value base = parsed("m: {a: 1, b: 2}\nl: [1, 2]\nk: kept");

  merge(base, parsed("k: ???\nl: {x: 1}\nm: {b: null, c: 3}"));

  EXPECT_EQ(to_json(base), R"({"m":{"a":1,"b":null,"c":3},"l":{"x":1},"k":"kept"})");
  EXPECT_EQ(shown(key_position_of(base, "m.b")), "3:5+1");
}

TEST(Override, MatchesAKeyWithDotsFirstAndIsPlacedInsideItsArgument) {
  Value root = parsed("h: {optim.lr: 1, optim: {lr: 2}}");
  Findings findings;

  for (const auto* argument : {"h.optim.lr=3", "né.w=a=b", "h[x.y]="}) apply_override(root, argument, findings);

  EXPECT_EQ(to_json(root), R"({"h":{"optim.lr":3,"optim":{"lr":2},"x.y":null},"né":{"w":"a=b"}})");
  EXPECT_EQ(shown(key_position_of(root, "né.w")), "1:4+1");
  EXPECT_EQ(shown(position_of(root, "né.w")), "1:6+3");
  EXPECT_EQ(position_of(root, "né.w").source->name, "<command line>");
  EXPECT_THAT(findings, IsEmpty());
}

TEST(Override, ThatIsBadIsOneFindingAndChangesNothing) {
  for (const auto& argument : {"new"s, "=1"s, "new..a=1"s, "new.=1"s, "new[0=1"s, "l.1=2"s, "new.a=[1"s, "caf\xE9=1"s,
                               repeated("a.", 300) + "a=1"}) {
    Value root = parsed("l: [1]");
    Findings findings;
    apply_override(root, argument, findings);
    EXPECT_THAT(findings, SizeIs(1)) << argument;
    EXPECT_EQ(to_json(root), R"({"l":[1]})") << argument;
  }
}

}  // namespace
}  // namespace sortie::config
