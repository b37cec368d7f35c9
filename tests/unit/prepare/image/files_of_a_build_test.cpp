#include <gmock/gmock.h>

#include "core/container/reference.hpp"
#include "prepare/image/build_files.hpp"

namespace sortie::image {
namespace {

using testing::ElementsAre;

TEST(BaseImages, FollowArgumentsTheirDefaultsAndTheBuildsOwnValues) {
  constexpr auto text =
      "ARG HOST=one.test TAG=\"1\"\nARG EMPTY=\nARG BASE=$HOST/base:${TAG}\n"
      "FROM --platform=$BUILDPLATFORM ${BASE}${EMPTY:+-x}${EMPTY:--cpu}${UNDECLARED}\nARG HOST=late\nFROM $HOST/b\n";

  EXPECT_THAT(base_images(text, {}).all, ElementsAre("one.test/base:1-cpu", "one.test/b"));
  EXPECT_THAT(base_images(text, {{"HOST", "two.test"}, {"EMPTY", "y"}, {"UNDECLARED", "z"}}).all,
              ElementsAre("two.test/base:1-xy", "two.test/b"));
}

TEST(BaseImages, AreNotStagesButIncludeWhatIsCopiedOrMountedFrom) {
  const auto found = base_images(
      "# syntax=front:1\nfrom base AS Base\nFROM scratch as empty\nCOPY --from=0 a b\nCOPY --chown=1 --from=tools:2 a "
      "b\n"
      "RUN --mount=type=bind,from=wheels,target=/w --mount=from=last true\nFROM base AS last\nCOPY --from=empty a b",
      {});

  EXPECT_THAT(found.all, ElementsAre("front:1", "base", "tools:2", "wheels"));
  EXPECT_EQ(found.of_result, "base");
}

TEST(BaseImages, AreFoundInFilesAsPeopleSaveThem) {
  EXPECT_THAT(base_images("\xEF\xBB\xBF"
                          "FROM \\ \r\n # why\r\n\r\n  a:1\r\nRUN echo \\\r\n from b\r\n",
                          {})
                  .all,
              ElementsAre("a:1"));
  EXPECT_THAT(base_images("# escape=`\nFROM `\n a\nRUN dir c:\\\nFROM b", {}).all, ElementsAre("a", "b"));
  EXPECT_THAT(
      base_images("FROM a\nRUN python3 <<-'END'\nfrom torch import nn\n\tEND\nRUN echo $((1 <<2))\nFROM b", {}).all,
      ElementsAre("a", "b"));
}

TEST(BaseImages, SurviveEveryTruncation) {
  const std::string text =
      "# escape=\\\nARG A='x' B=\"${A:-${C+y}}\"\nFROM --platform=p $B\\\n AS s\nRUN --mount=from=s <<E\nE\nFROM z\n";
  for (std::size_t length = 0; length <= text.size(); ++length)
    EXPECT_LE(base_images(text.substr(0, length), {}).all.size(), 2);
}

TEST(BaseImages, HoldNoCarriageReturnEvenAfterAnOpenQuote) {
  EXPECT_THAT(base_images("FROM \"base:1\r\n", {}).all, ElementsAre("base:1"));
}

TEST(BaseImages, AreFoundAmongArgumentsThatEachDoubleTheLast) {
  std::string text = "ARG A=x\n";
  for (int count = 0; count < 64; ++count) text += "ARG A=$A$A\n";

  EXPECT_THAT(base_images(text + "FROM base:1\n", {}).all, ElementsAre("base:1"));
}

TEST(Dockerignore, HasDockersRulesAndNotGits) {
  struct Case {
    const char* rules;
    const char* path;
    bool ignored;
  };
  for (const auto& [rules, path, ignored] : std::initializer_list<Case>{{"*.pyc", "a.pyc", true},
                                                                        {"*.pyc", "src/a.pyc", false},
                                                                        {"**/*.pyc", "a.pyc", true},
                                                                        {"**/*.pyc", "x/y/a.pyc", true},
                                                                        {"**.pyc", "x/a.pyc", true},
                                                                        {"**/b", "ab", false},
                                                                        {"data", "data/x/y", true},
                                                                        {"data", "database", false},
                                                                        {"data/", "data", true},
                                                                        {"/data", "data", true},
                                                                        {"./a/../data", "data", true},
                                                                        {"a/**", "a", false},
                                                                        {"a/**", "a/b/c", true},
                                                                        {"a/**/z", "a/z", true},
                                                                        {"a/**/z", "a/b/c/z", true},
                                                                        {"*/tmp*", "a/tmp1", true},
                                                                        {"*/tmp*", "a/b/tmp1", false},
                                                                        {"caf?", "café", true},
                                                                        {"a?b", "a/b", false},
                                                                        {"[a-c]1", "b1", true},
                                                                        {"[^a-c]1", "b1", false},
                                                                        {"[!a]", "b", false},
                                                                        {"a\\*", "a*", true},
                                                                        {"a\\*", "ab", false},
                                                                        {"#a", "#a", false},
                                                                        {" #a ", "#a", true},
                                                                        {"\xEF\xBB\xBF"
                                                                         "a\r\n",
                                                                         "a", true},
                                                                        {"d\n!d/keep", "d/keep", false},
                                                                        {"d\n!d/keep", "d/other", true},
                                                                        {"!d/keep\nd", "d/keep", true},
                                                                        {"*\n! src", "src/a", false},
                                                                        {".", "a", false},
                                                                        {"[", "a", false}}) {
    EXPECT_EQ(Dockerignore(rules).ignores(path), ignored) << rules << " on " << path;
  }
}

TEST(Dockerignore, LooksIntoAnIgnoredFolderOnlyForAnException) {
  EXPECT_TRUE(Dockerignore("*\n!d/e/keep").has_exception_below("d"));
  EXPECT_TRUE(Dockerignore("*\n!**/*.py").has_exception_below("d"));
  EXPECT_FALSE(Dockerignore("*\n!src/*.py\n!dx").has_exception_below("d"));
}

TEST(CopiedPatterns, AreTheSourcesThatComeFromTheContext) {
  const auto* dockerfile =
      "FROM a AS b\r\ncopy --chown=1 ./src/ *.txt /app/\r\nCOPY --from=b /x /x\r\n"
      "ADD [\"my file\", \"/f\"]\r\nCOPY . .\r\nCOPY $WHAT /w\r\nCOPY\r\nRUN cp a b\r\n";

  EXPECT_EQ(copied_patterns(dockerfile), (Strings{"src/", "*.txt", "my file", "*", "*"}));
}

TEST(Reference, TellsARegistryFromAFolderAndAPortFromATag) {
  EXPECT_EQ(container::Reference::of("lab/train:v1").registry, "");
  EXPECT_EQ(container::Reference::of("lab/train:v1").tag, "v1");
  EXPECT_EQ(container::Reference::of("localhost:5000/train").registry, "localhost:5000");
  EXPECT_EQ(container::Reference::of("localhost:5000/train").tag, "");
  for (const char* good : {"a", "a.b/c__d/e--f", "Host.test:1/a:V_1.0-x"})
    EXPECT_TRUE(container::Reference::of(good).is_valid()) << good;
  for (const char* bad : {"", "Lab", "a/", "a//b", "-a", "a..b", "a:", "a:-x", "a b", "https://h.test/a", "-h.test/a"})
    EXPECT_FALSE(container::Reference::of(bad).is_valid()) << bad;
}

TEST(EcrRegistry, IsOnlyAHostOfAws) {
  EXPECT_EQ(container::EcrRegistry::of("123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn")->region, "cn-north-1");
  EXPECT_EQ(container::EcrRegistry::of("123456789012.dkr-ecr.eu-west-1.on.aws")->account, "123456789012");
  for (const char* other : {"", "123456789012", "public.ecr.aws", "123456789012.dkr.ecr.us-west-2",
                            "123456789012.dkr.ecr.us-west-2.amazonaws.com.other.test"}) {
    EXPECT_FALSE(container::EcrRegistry::of(other)) << other;
  }
}

}  // namespace
}  // namespace sortie::image
