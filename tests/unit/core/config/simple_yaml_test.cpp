#include "core/config/simple_yaml.hpp"

#include <array>
#include <random>

#include "core/base/files.hpp"
#include "core/config/unicode.hpp"
#include "core/config/yaml_events.hpp"
#include "documents.hpp"

namespace sortie::config {
namespace {

constexpr std::array simple_texts{
    "a: b",
    "a:",
    "a: ${b,\n  c}\n d e # why\nf:\n- g\n  h\n- i: j\n   k\n  l: m",
    "# © note\n\n  a: two  words # why\n  'n': ''\n # more\n  \"b c\":\n  d: x#y:z\n",
    "a:\n  b:\n    c: ???\n  d: ${e:f,[]}\ng: -1\n",
    "a:\n- b\n-\n- c: 1\n  d:\n  - e\nf:\n  -   - g\n      - 'h'\n",
    "- [a, [], {b: \"c\", 'd': [ e f ]}, s3://g, --h=i]\n-\n  j: {}\n",
    "a: &a {b: 1}\nc: &c # why\n  - {<<: *a, d: 2}\ne: &e\n  <<: *a\n  f: *c\n",
};

TEST(SimpleYaml, GivesWhatLibyamlGives) {
  for (const std::string_view text : simple_texts)
    EXPECT_TRUE(scan_simple_yaml({.text = text}) == scan_yaml({.text = text})) << text;
}

TEST(SimpleYaml, LeavesAllElseToLibyaml) {
  for (const std::string& text :
       Strings{"", "a", "---\na: b", "a: b\n\n  c", "a: |\n  b", "a: [b,\n  c]", "a: 'it''s'", R"(a: "\n")", "a: é",
               "a: !!str 1", "a: b\t# c", "a: b # \u0085c: d", "a: b: c", "a: *unknown", "a:\n    b: 1\n  c: 2",
               std::string(1100, 'k') + ": v", repeated("- ", 100'000), repeated("- a\n", 100'000),
               "a: " + repeated("[", 100'000)}) {
    EXPECT_FALSE(scan_simple_yaml({.text = text})) << text.substr(0, 80);
  }
}

std::string slightly_changed(std::string text, std::mt19937& random) {
  static const Strings pieces{"",  " ", "  ", "\n", "\n  ", "\n- ", "- ",     "-",      ":",      ": ",  "#",   " #",
                              "a", "?", ",",  "[",  "]",    "{",    "}",      "'",      "\"",     "\\",  "&a ", "*a",
                              "!", "|", "%",  "\t", "\r",   "é",    "\u2028", "\n--- ", "\n... ", "\x7F"};
  for (auto changes = 1 + random() % 3; changes > 0; --changes) {
    const auto at = random() % (text.size() + 1);
    const auto removed = random() % 3;
    text.replace(at, removed, pieces[random() % pieces.size()]);
  }
  return text;
}

TEST(SimpleYaml, AgreesWithLibyamlOnWhateverItAccepts) {
  constexpr int rounds = 20'000;
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string text = slightly_changed(simple_texts[random() % simple_texts.size()], random);
    const auto nodes = is_utf8(text) ? scan_simple_yaml({.text = text}) : std::nullopt;
    if (!nodes) continue;
    ++accepted;
    ASSERT_NO_THROW(ASSERT_TRUE(*nodes == scan_yaml({.text = text})) << text) << text;
  }
  EXPECT_GT(accepted, rounds / 10);
}

TEST(SimpleYaml, CoversTheLargePublicRecipes) {
  const fs::path recipes = SORTIE_SHARED "/recipes";
  if (!fs::exists(recipes)) GTEST_SKIP() << "the recipes are not in ../shared";
  int large = 0;
  for (const auto& file : fs::recursive_directory_iterator(recipes)) {
    if (!file.path().native().contains("/recipes_collection/") || file.path().extension() != ".yaml") continue;
    const std::string text = read_file(file.path());
    if (text.size() < 10'000) continue;
    ++large;
    EXPECT_TRUE(scan_simple_yaml({.text = text}) == scan_yaml({.text = text})) << file.path();
  }
  EXPECT_GT(large, 50);
}

}  // namespace
}  // namespace sortie::config
