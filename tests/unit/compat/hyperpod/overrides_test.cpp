#include "compat/hyperpod/overrides.hpp"

#include <gmock/gmock.h>

#include "support/findings.hpp"
#include "support/yaml.hpp"

namespace sortie::hyperpod {
namespace {

Value after(std::string_view word) {
  Value tree = from_yaml("{run: {nodes: 1}, tags: [a, b]}");
  apply_override(tree, parse_override(word));
  return tree;
}

TEST(AHydraOverride, ReplacesAddsOrRemovesAsItsSignSays) {
  EXPECT_EQ(after("run.nodes=2")["run"], from_yaml("nodes: 2"));
  EXPECT_EQ(after("+run.name=x")["run"], from_yaml("{nodes: 1, name: x}"));
  EXPECT_EQ(after("++run.nodes=3")["run"], from_yaml("nodes: 3"));
  EXPECT_EQ(after("~tags.0")["tags"], Value::list({"b"}));
}

TEST(AHydraOverride, IsRefusedWhenTheKeyIsNotAsItsSignRequires) {
  EXPECT_THAT([] { after("run.node=2"); }, FailsWith("hyperpod.unknown-key"));
  EXPECT_THAT([] { after("run={node:2}"); }, FailsWith("hyperpod.unknown-key"));
  EXPECT_THAT([] { after("+run.nodes=2"); }, FailsWith("hyperpod.key-exists"));
  EXPECT_THAT([] { after("~run.nodes=2"); }, FailsWith("hyperpod.other-value"));
  EXPECT_THAT([] { after("run.nodes"); }, FailsWith("hyperpod.bad-override"));
}

TEST(AHydraValue, IsNotReadAsYaml) {
  EXPECT_EQ(parse_override("a=no").value, Value("no"));
  EXPECT_EQ(parse_override("a=[1,'2']").value, Value::list({1, "2"}));
}

}  // namespace
}  // namespace sortie::hyperpod
