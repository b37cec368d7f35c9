#include <sys/stat.h>

#include <algorithm>
#include <random>

#include "core/bundle/ignore_rules.hpp"
#include "core/bundle/workspace.hpp"

namespace sortie::bundle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Scan = Workspace;

TEST_F(Scan, ListsWhatGitListsOnRandomTreesAndRules) {
  const Strings folders{"", "", "a/", "b/", "a/b/", "a/b/a/", "b/c d/", "é/"};
  const Strings names{"x.py", "y.log", "ab", "B1", "#h", "!n", "s ", "[k]", "c", "-"};
  const Strings steps{
      "a",   "b",    "c",    "*",    "**",    "?",    "*.py", "*.log", "a*",     "*b", "[a-c]", "[!a]*", "[[:upper:]]?",
      "c d", "\\#h", "\\!n", "s\\ ", "\\[k]", "[]-]", "[a",   "é",     "x.py  ", "#h"};
  std::mt19937 random(20);  // NOLINT(bugprone-random-generator-seed)
  const auto pick = [&](const Strings& from) { return from[random() % from.size()]; };
  const auto rules = [&] {
    std::string text = pick({"", "\uFEFF"});
    for (auto lines = random() % 5; lines > 0; --lines) {
      text += pick({"", "", "!"}) + pick({"", "", "/"}) + pick(steps);
      while (random() % 3 == 0) text += "/" + pick(steps);
      text += pick({"", "", "/"}) + pick({"\n", "\r\n"});
    }
    return text;
  };
  for (int round = 0; round < 120; ++round) {
    const std::string top = "tree" + std::to_string(round) + "/";
    Strings add{"git", "--literal-pathspecs", "add", "--force", "--", "a/kept"};
    write(top + "a/kept");
    for (int file = 0; file < 25; ++file) {
      const std::string path = pick(folders) + pick(names);
      write(top + path);
      if (random() % 8 == 0) add.push_back(path);
    }
    run(top,
        {"git", "init", "--quiet", "--template=", round % 5 == 0 ? "--object-format=sha256" : "--object-format=sha1"});
    std::string all_rules;
    for (const auto& path : {top + ".gitignore", top + pick(folders) + ".gitignore", top + ".git/info/exclude",
                             std::string("home/.config/git/ignore")}) {
      write(path, rules());
      all_rules += path + ":\n" + read_file(root / path);
    }
    if (round % 4 == 1) add.insert(add.begin() + 3, "--intent-to-add");
    run(top, add);
    if (round % 4 > 1) run(top, {"git", "update-index", round % 4 == 2 ? "--index-version=4" : "--split-index"});
    for (const auto& source : {top, top + "a"}) {
      Strings expected =
          split(run(source, {"git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"}), '\0');
      std::erase(expected, "");
      std::ranges::sort(expected);
      ASSERT_EQ(paths_of(source), expected) << source << "\n" << all_rules << join(add, " ");
    }
  }
  EXPECT_THAT(findings, IsEmpty());
}

TEST(IgnorePattern, WithManyStarsEndsQuickly) {
  std::string pattern;
  for (int star = 0; star < 60; ++star) pattern += "*a";
  EXPECT_EQ(IgnoreRules(pattern + "b").ignores(Strings{std::string(200, 'a')}, false), std::nullopt);
}

TEST_F(Scan, HonoursIgnoreFilesOutsideARepositoryAndGivesSortieignoreTheLastWord) {
  for (const auto* path : {"src/a.py", "src/b.bin", "src/keep.bin", "src/notes/n.md", "src/x.swp"}) write(path);
  write("src/.gitignore", "*.bin\n!notes\n.*ignore\n");
  write("src/.sortieignore", "\uFEFFnotes/\r\n!keep.bin\r\n");
  write("home/.gitconfig", "[include]\n\tpath = more\n");
  write("home/more", "[Core]\n\texcludesFile = \"~/my ignores\" ; mine\n");
  write("home/my ignores", "*.swp\n");

  EXPECT_THAT(paths_of("src"), ElementsAre("a.py", "keep.bin"));
}

TEST_F(Scan, PacksAFolderThatTheRepositoryAboveItIgnoresWhole) {
  write("home/project/train.py");
  write("home/project/out.log");
  write("home/project/.gitignore", "*.log\n");
  run("home", {"git", "init", "--quiet"});
  for (const auto* rules : {"*\n", "*\n!*/\n"}) {
    write("home/.gitignore", rules);
    EXPECT_THAT(paths_of("home/project"), ElementsAre(".gitignore", "train.py"));
  }
}

TEST_F(Scan, ReadsAWorktreesOwnIndexAndANestedRepositorysOwnRules) {
  write("main/tracked.bin");
  run("main", {"git", "init", "--quiet"});
  run("main", {"git", "add", "."});
  run("main", {"git", "commit", "--quiet", "-m", "First"});
  run("main", {"git", "worktree", "add", "--quiet", "../second"});
  write("main/.git/info/exclude", "*.bin\n");
  write("second/loose.bin");
  write("second/module/own.bin");
  run("second/module", {"git", "init", "--quiet", "--separate-git-dir", root / "module.git"});

  EXPECT_THAT(paths_of("second"), ElementsAre("module/own.bin", "tracked.bin"));
}

TEST_F(Scan, KeepsInnerLinksAndFollowsOuterOnes) {
  write("lib/tool.sh", "echo", 0755);
  write("lib/cache.pyc");
  write("data/huge");
  write("src/deep/a.py");
  write("src/.sortieignore", "*.pyc\ndata/\n.sortieignore\n");
  link("src/common", "../lib");
  link("src/data", "../data");
  link("src/deep/again", root / "lib");
  link("src/inner", root / "src/deep/a.py");

  const Manifest manifest = scan_of("src");

  ASSERT_THAT(paths_of("src"), ElementsAre("common/tool.sh", "deep/a.py", "deep/again", "inner"));
  EXPECT_TRUE(manifest.find("common/tool.sh")->executable);
  EXPECT_EQ(manifest.find("inner")->link_target, "deep/a.py");
  EXPECT_EQ(manifest.find("deep/again")->link_target, "../common");
  EXPECT_THAT(findings, IsEmpty());
}

TEST_F(Scan, LeavesOutLoopsBrokenLinksAndPipesWithAWarningEach) {
  write("src/.sortieignore", "secret\n");
  write("src/secret");
  write("lib/b.py");
  link("lib/back", "../src");
  link("src/a-parent", ".");
  link("src/b-self", "b-self");
  link("src/c-lib", "../lib");
  link("src/d-gone", "nowhere");
  ASSERT_EQ(::mkfifo((root / "src/e-pipe").c_str(), 0600), 0);
  link("src/f-ignored", "secret");

  EXPECT_THAT(paths_of("src"), ElementsAre(".sortieignore", "c-lib/b.py"));
  const auto loop = IsWarning("bundle.link-loop", "source_dir");
  const auto broken = IsWarning("bundle.broken-link", "source_dir");
  EXPECT_THAT(findings, ElementsAre(loop, loop, loop, broken, IsWarning("bundle.special-file", "source_dir"), broken));
}

TEST_F(Scan, LetsLaterItemsAndGeneratedFilesWinAndSkipsExcludedFolders) {
  for (const auto* path : {"src/a", "src/b/inside", "src/c", "src/runs/1", "other"}) write(path);

  const Manifest manifest = scan({.items = {{.from = root / "src"}, {.from = root / "other", .to = "b"}},
                                  .generated = {{"a", "new"}, {"c/d", ""}},
                                  .excluded = {root / "src/runs"}},
                                 findings);

  ASSERT_EQ(manifest.files.size(), 3);
  EXPECT_EQ(manifest.find("a")->content, "new");
  EXPECT_EQ(manifest.find("b")->from, root / "other");
  EXPECT_NE(manifest.find("c/d"), nullptr);
  EXPECT_EQ(manifest.bytes, 4);
}

TEST_F(Scan, DigestsNamesRunBitsAndContentAlone) {
  write("first/a", "1", 0644);
  write("same/a", "1", 0600);
  write("renamed/b", "1");
  write("runnable/a", "1", 0755);
  write("edited/a", "2");

  const std::string digest = scan_of("first").digest;

  EXPECT_EQ(scan_of("same").digest, digest);
  for (const auto* other : {"renamed", "runnable", "edited"}) EXPECT_NE(scan_of(other).digest, digest) << other;
}

TEST_F(Scan, NamesTheLargestPathsOfALargeBundle) {
  write("src/train.py");
  write("src/runs/last.ckpt");
  fs::resize_file(root / "src/runs/last.ckpt", 510'000'000);

  scan_of("src");

  ASSERT_THAT(findings, ElementsAre(IsWarning("bundle.large", "source_dir")));
  EXPECT_THAT(findings[0].message, HasSubstr("runs/ (510.0 MB), train.py (1 B)"));
}

}  // namespace
}  // namespace sortie::bundle
