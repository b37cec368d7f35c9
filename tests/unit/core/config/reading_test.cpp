#include <cmath>
#include <random>

#include "core/base/files.hpp"
#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "core/config/python_text.hpp"
#include "core/config/read.hpp"
#include "core/config/resolve.hpp"
#include "core/config/scalar.hpp"
#include "core/config/yaml_writer.hpp"
#include "documents.hpp"

namespace sortie::config {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(Yaml, TypesUnquotedScalarsAndKeepsHowTheyWereWritten) {
  const Value root =
      parsed("v: [0644, 2:00:01, 5e-3, Off, ~, 0o7, 2024-02-29, 99999999999999999999, '7', !!float 2]\n0x10: k");

  EXPECT_EQ(to_json(root),
            R"({"v":[420,7201,0.005,false,null,"0o7","2024-02-29","99999999999999999999","7",2.0],"16":"k"})");
  EXPECT_EQ(root["v"].item(1).spelling(), "2:00:01");
  EXPECT_EQ(root.entry("16")->key_spelling, "0x10");
}

TEST(Yaml, PlacesValuesKeysAndBlocksInCharacters) {
  const Value root = parsed("größe: 'ab'\nouter:\n  inner:\n    - 1.50\n");

  EXPECT_EQ(shown(position_of(root, "größe")), "1:8+4");
  EXPECT_EQ(shown(position_of(root, "outer")), "3:3+5");
  EXPECT_EQ(shown(position_of(root, "outer.inner")), "4:5+1");
  EXPECT_EQ(shown(position_of(root, "outer.inner[0].absent")), "4:7+4");
  EXPECT_EQ(shown(key_position_of(root, "outer")), "2:1+5");
}

TEST(Json, ThatTheUserWroteHasPositionsSpellingsTabsAndSurrogatePairs) {
  const Value root = parsed("{\n\t\"é\\\"\": [1.10, \"\\ud83d\\ude00\"],\n\t\"b\": true}");

  EXPECT_EQ(root["é\""].item(0).spelling(), "1.10");
  EXPECT_EQ(shown(root["é\""].item(0).position()), "2:10+4");
  EXPECT_EQ(root["é\""].item(1).text(), "😀");
  EXPECT_EQ(shown(key_position_of(root, "b")), "3:2+3");
}

TEST(Json, FromAProgramIsReadOnlyWhenWholeAndShallowEnough) {
  EXPECT_EQ(parse_json(R"({"a": 1, "a": [2.0]})"), Value::map({{"a", Value::list({2.0})}}));
  for (const auto& text : {""s, "{"s, "a: 1"s, "{}\0x"s, repeated("[", 300) + repeated("]", 300)})
    EXPECT_FALSE(parse_json(text).has_value());
}

TEST(Writers, SpellValuesAsPythonDoes) {
  const Value value =
      Value::map({{"k", Value::list({1e16, 1e15, 1e-5, -HUGE_VAL, "it's 😀\x7F\xFF", Value(), Value::map()})}});

  EXPECT_EQ(to_json(value, JsonStyle::python),
            R"({"k": [1e+16, 1000000000000000.0, 1e-05, -Infinity, "it's \ud83d\ude00\u007f\ufffd", null, {}]})");
  EXPECT_EQ(python_str(value), R"({'k': [1e+16, 1000000000000000.0, 1e-05, -inf, "it's 😀\x7f�", None, {}]})");
  EXPECT_EQ(to_json(parsed("a: [1]\nb: []"), JsonStyle::pretty), "{\n  \"a\": [\n    1\n  ],\n  \"b\": []\n}");
}

TEST(Document, ReadsTheSameHoweverItWasSaved) {
  const TemporaryFolder folder;
  const auto utf16 = [](std::u16string_view text, bool little) {
    std::string bytes;
    for (const char16_t unit : text)
      bytes += {static_cast<char>(little ? unit : unit >> 8), static_cast<char>(little ? unit >> 8 : unit)};
    return bytes;
  };
  for (const auto& bytes :
       {"\uFEFFa: é😀\r\n"s, "%YAML 1.1\n---\na: é😀\n...\n"s, "a: é😀\r---\r"s, "\uFEFF{\"a\": \"é😀\"}"s,
        utf16(u"\uFEFFa: é😀\r\n", true), utf16(u"\uFEFFa: é😀", false)}) {
    write_file(folder.path() / "job.yaml", bytes);
    EXPECT_EQ(to_json(read_document(folder.path() / "job.yaml")), R"({"a":"é😀"})");
  }
  const std::u16string half_a_pair{0xFEFF, u'a', 0xD83D};
  for (const auto& bytes : {utf16(u"a: 1", true), utf16(half_a_pair, true), utf16(u"\uFEFFa: 1", false) + "x"})
    EXPECT_THAT([&] { parsed(bytes); }, FailsWith("config.encoding"));
  EXPECT_THAT([&] { read_document(folder.path() / "job.yml"); }, FailsWith("config.missing-file"));
  EXPECT_THAT([&] { read_document(folder.path()); }, FailsWith("config.unreadable-file"));
}

TEST(Document, MayBeJoinedFromFilesThatEachHaveAByteOrderMark) {
  EXPECT_EQ(to_json(parsed("\uFEFFa:\r\n\uFEFFb: 2\r\n")), R"({"a":null,"b":2})");
}

TEST(Document, WithAMistakeIsRefusedWithItsCauseAndPlace) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"a:\n\tb: 1", "config.tab 2:1+1"},
      {"a: “two words”", "config.smart-quotes 1:4+11"},
      {"a: “x: y”", "config.smart-quotes 1:4+2"},
      {"a:\n\u00A0\u00A0b: 1", "config.non-breaking-space 2:1+3"},
      {"a:\n  b:\u00A01\n  c: 2", "config.non-breaking-space 2:3+1"},
      {"a: 1\n\u200Bb: 2", "config.invisible-character 2:1+2"},
      {"a: 1\u200B", "config.invisible-character 1:4+2"},
      {"a: [\u2013lr, 1]", "config.smart-dash 1:5+3"},
      {"[1, // one\n 2]", "config.syntax 1:5+1"},
      {"a: caf\xE9", "config.encoding 1:7+1"},
      {"a: \x1B", "config.encoding 1:4+1"},
      {R"(a: "C:\data")", "config.backslash 1:7+1"},
      {"a: [${b}]", "config.unquoted-interpolation 1:6+1"},
      {"a: 'open\nb: 1\n", "config.syntax 1:4+1"},
      {"a: {{name}}", "config.syntax 1:5+1"},
      {"a: 1\na: 2", "config.duplicate-key 2:1+1"},
      {R"({"a": 1, "a": 2})", "config.duplicate-key 1:10+3"},
      {"a: 1\n---\nb: 2", "config.several-documents 3:1+1"},
      {"a: *b", "config.unknown-alias 1:4+2"},
      {"a: !!int x", "config.bad-tag 1:4+7"},
      {"<<: [1]", "config.bad-merge 1:5+1"},
  };
  for (const auto& [text, expected] : mistakes) {
    try {
      parsed(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.code() + " " + shown(error.findings()[0].position), expected) << text;
      EXPECT_NE(error.findings()[0].hint, "") << text;
    }
  }
  EXPECT_EQ(parsed("a: “Hi”, she said")["a"].text(), "“Hi”, she said");
  EXPECT_EQ(parsed("a: — Il dit:\u00A0oui")["a"].text(), "— Il dit:\u00A0oui");
}

TEST(Document, PastALimitIsRefusedByName) {
  const auto nested = [](std::size_t depth, const std::string& core) {
    return repeated("[", depth) + core + repeated("]", depth);
  };
  const auto doubled = [](std::string text, int times) {
    for (int n = 1; n <= times; ++n) text += fmt::format("\nk{0}: &k{0} [*k{1}, *k{1}]", n, n - 1);
    return text;
  };
  for (const auto* core : {"1", "yaml"}) {
    EXPECT_NO_THROW(parsed(nested(256, core)));
    EXPECT_THAT([&] { parsed(nested(257, core)); }, FailsWith("limit.nesting"));
  }
  EXPECT_THAT([&] { parsed("a: " + repeated("[", 1'000'000)); }, FailsWith("limit.nesting"));
  EXPECT_THAT([&] { parsed("a: &a " + nested(200, "") + "\nb: " + nested(200, "*a")); }, FailsWith("limit.nesting"));
  EXPECT_NO_THROW(parsed("- - " + nested(16, repeated("x,", 50'001))));
  EXPECT_NO_THROW(parsed(nested(17, repeated("x,", 50'000))));
  EXPECT_THAT([&] { parsed(nested(17, repeated("x,", 50'001))); }, FailsWith("limit.brackets"));
  EXPECT_THAT([&] { parsed(doubled("k0: &k0 x", 80)); }, FailsWith("limit.values"));
  EXPECT_THAT([&] { parsed(doubled("k0: &k0 " + std::string(70'000, 'x'), 10)); }, FailsWith("limit.text"));
  EXPECT_THAT([&] { parsed(std::string((16 << 20) + 1, '#')); }, FailsWith("limit.file-size"));
}

TEST(ChangedScalars, DrawAWarningWhileOtherSpellingsOfTheSameThingDoNot) {
  Findings findings;
  warn_of_changed_scalars(parsed("[1e-3, 0.10, 1.0, 2.00, 1_000, 0x10, 0, TRUE, 25e3, '017', \"Q:\\nwhy\"]"), "h",
                          findings);
  EXPECT_THAT(findings, IsEmpty());

  for (const std::string text : {"017", "1.10", "12:30:00", "no", "1234e56", R"("C:\new")"}) {
    findings.clear();
    warn_of_changed_scalars(parsed("a:\n- " + text), "h", findings);
    EXPECT_THAT(findings, ElementsAre(IsWarning("config.changed-value", "h.a[0]"))) << text;
  }
}

std::string random_text(std::mt19937& random) {
  static const Strings pieces{"a",    "y",      "no",     "null",   "~",      "0",  "17", "e",
                              ".",    "inf",    "_",      ":",      " ",      "#",  "-",  "?!",
                              "<<",   "=",      "'",      "\"",     "\\",     "$",  "${", "}",
                              "[",    ",",      "*",      "&",      "\n",     "\r", "\t", "\0"s,
                              "\x7F", "\u0085", "\u00A0", "\u2028", "\uFEFF", "“",  "😀", std::string(1100, 'k')};
  std::string text;
  for (auto count = random() % 5; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

Value random_value(std::mt19937& random, int depth) {
  const auto bits = std::uint64_t{random()} << 32 | random();
  const auto kind = random() % (depth > 0 ? 10 : 6);
  if (kind == 0) return Value::list({Value(), true, false, 1e22, 1e-7, std::nan(""), -HUGE_VAL}).item(bits % 7);
  if (kind == 1) return static_cast<std::int64_t>(bits);
  if (kind == 2) return std::bit_cast<double>(bits);
  if (kind < 6) return random_text(random);
  Value container = kind < 8 ? Value::list() : Value::map();
  for (auto count = random() % 4; count > 0; --count) {
    Value child = random_value(random, depth - 1);
    container.is_list() ? container.push(std::move(child)) : container.set(random_text(random), std::move(child));
  }
  return container;
}

TEST(WrittenYaml, ReadsBackEqual) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 1500; ++round) {
    const Value value = Value::map({{"root", random_value(random, 4)}});
    Findings findings;
    ASSERT_TRUE(resolve(parsed(to_yaml(value)), findings) == value) << to_yaml(value);
    ASSERT_TRUE(parsed(to_yaml(value, Interpolations::keep)) == value) << to_yaml(value);
  }
}

TEST(WrittenYaml, KeepsTypedKeysBareAndQuotesWhatOtherReadersWouldType) {
  EXPECT_EQ(to_yaml(parsed("on: [y, 2024-01-01, {a: 1e-5, b: s3://x/y}]\n'1': {}")),
            "true:\n  - \"y\"\n  - \"2024-01-01\"\n  - a: 1.0e-05\n    b: s3://x/y\n\"1\": {}\n");
}

}  // namespace
}  // namespace sortie::config
