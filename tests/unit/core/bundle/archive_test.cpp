#include "core/bundle/archive.hpp"

#include <random>
#include <set>

#include "core/bundle/gzip.hpp"
#include "core/bundle/tar.hpp"
#include "core/bundle/workspace.hpp"

namespace sortie::bundle {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Archive : public Workspace {
 protected:
  void write_odd_tree() const {
    const std::string long_name = std::string(90, 'd') + "/größe " + std::string(150, 'n');
    write("src/run.sh", "echo", 0755);
    write("src/empty", "");
    write("src/é/ü", std::string(tar_block, 'b'));
    write("src/" + long_name, noise(1'500'000, 256));
    link("src/short", long_name);
  }

  static std::string noise(std::size_t size, unsigned letters) {
    std::mt19937 random(size);
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % letters);
    return bytes;
  }

  Progress progress;
};

TEST_F(Archive, IsUnpackedToTheSameTreeByTarAndByUs) {
  write_odd_tree();
  const Manifest manifest = scan_of("src");
  store(manifest, root / "by-tar/code.tar.gz", progress);

  unpack(root / "by-tar/code.tar.gz", root / "by-us", findings);
  run("by-tar", {"tar", "xzf", "code.tar.gz"});
  fs::remove(root / "by-tar/code.tar.gz");

  EXPECT_EQ(scan_of("by-tar").digest, manifest.digest);
  EXPECT_EQ(scan_of("by-us").digest, manifest.digest);
  EXPECT_THAT(findings, IsEmpty());
}

TEST_F(Archive, HasTheSameBytesOnAnyNumberOfThreads) {
  for (const std::size_t size : {0, 1 << 20, (3 << 20) + 1}) {
    const std::string content = noise(size / 2, 4) + noise(size - size / 2, 256);
    const auto compressed = [&](std::size_t threads) {
      std::string out;
      GzipWriter gzip([&](std::string_view bytes) { out += bytes; }, threads);
      gzip.write(content);
      gzip.finish();
      return out;
    };
    EXPECT_TRUE(compressed(1) == compressed(7));
    EXPECT_TRUE(tool_output({.argv = {"gzip", "-d"}}, {.input = compressed(3)}) == content);
  }
}

TEST(Gzip, GivesTheSameBytesWhereverInMemoryItWorks) {
  const std::string tar = tar_header({.path = "train.py", .bytes = 12}) + "train.py: 1\n" + tar_padding(12) + tar_end();
  std::set<std::string> archives;
  std::vector<std::string> obstacles(3000);
  for (auto& obstacle : obstacles) {
    obstacle.reserve(65536);
    std::string out;
    GzipWriter gzip([&](std::string_view bytes) { out += bytes; }, 1);
    gzip.write(tar);
    gzip.finish();
    archives.insert(out);
  }

  EXPECT_THAT(archives, SizeIs(1));
}

TEST(TarHeader, PutsASizePastEightGibibytesInAPaxRecord) {
  EXPECT_THAT(tar_header({.path = "weights", .bytes = 9'000'000'000}), HasSubstr("19 size=9000000000\n"));
}

TEST_F(Archive, IsNotPackedAgainAndOutlivesTheCache) {
  write("src/a.py");
  const Manifest manifest = scan_of("src");
  store(manifest, root / "first.tar.gz", progress);
  remove_tree(root / "src");

  store(manifest, root / "second.tar.gz", progress);
  remove_tree(cache_folder());

  EXPECT_EQ(run("", {"tar", "tzf", "second.tar.gz"}), "a.py\n");
}

TEST_F(Archive, IsSentFromTheCacheOnlyWhileThatHasItWhole) {
  write_odd_tree();
  const Manifest manifest = scan_of("src");
  store(manifest, root / "code.tar.gz", progress);
  const std::string whole = read_file(root / "code.tar.gz");
  const auto sent = [&] {
    std::string bytes;
    send(manifest, [&](std::string_view piece) { bytes += piece; }, progress);
    return bytes;
  };

  fs::resize_file(root / "code.tar.gz", whole.size() / 2);  // and so the cache's, which is the same file
  EXPECT_TRUE(sent() == whole);

  store(manifest, root / "code.tar.gz", progress);
  remove_tree(root / "src");
  EXPECT_TRUE(sent() == whole);
}

TEST_F(Archive, IsRefusedWithNoFileLeftWhenTheCodeChangedSinceTheScan) {
  write("src/a.py", "old");
  const Manifest manifest = scan_of("src");
  write("src/a.py", "new");

  EXPECT_THAT([&] { store(manifest, root / "run/code.tar.gz", progress); }, FailsWith("bundle.changed"));
  EXPECT_FALSE(fs::exists(cache_folder() / "bundles"));
  EXPECT_TRUE(fs::is_empty(root / "run"));
}

TEST_F(Archive, WritesNothingOutsideItsFolder) {
  write("outside/kept", "mine");
  make_folders(root / "into");
  link("into/old", "../outside");
  link("into/replaced", "../outside/kept");
  const Manifest manifest{.files = std::vector<File>{{.path = "../outside/climbed"},
                                                     {.path = root / "outside/absolute"},
                                                     {.path = "old/through"},
                                                     {.path = "up", .link_target = "../outside"},
                                                     {.path = "root", .link_target = root},
                                                     {.path = "here", .link_target = "."},
                                                     {.path = "hidden", .link_target = "here/../outside"},
                                                     {.path = "replaced", .content = "new", .bytes = 3}}};
  std::string bytes;
  pack(manifest, [&](std::string_view piece) { bytes += piece; }, progress);
  write("bad.tar.gz", bytes);

  unpack(root / "bad.tar.gz", root / "into", findings);

  EXPECT_THAT(findings, testing::AllOf(SizeIs(6), Each(IsWarning("bundle.skipped-entry", ""))));
  EXPECT_EQ(paths_of("outside"), Strings{"kept"});
  EXPECT_EQ(read_file(root / "outside/kept"), "mine");
  EXPECT_EQ(read_file(root / "into/replaced"), "new");
}

TEST_F(Archive, KeepsInnerHardLinksButNoPipesOuterHardLinksOrSetuidBits) {
  write("kept");
  write("src/a", "shared");
  fs::permissions(root / "src/a", fs::perms::owner_all | fs::perms::set_uid);
  fs::create_hard_link(root / "src/a", root / "src/b");
  fs::create_hard_link(root / "kept", root / "src/c");
  run("src", {"mkfifo", "pipe"});
  run("src", {"tar", "czPf", "../odd.tar.gz", "a", "b", "../kept", "c", "pipe"});

  unpack(root / "odd.tar.gz", root / "into", findings);

  EXPECT_THAT(findings, SizeIs(3));
  EXPECT_EQ(paths_of("into"), (Strings{"a", "b"}));
  EXPECT_EQ(read_file(root / "into/b"), "shared");
  EXPECT_EQ(fs::status(root / "into/a").permissions() & fs::perms::set_uid, fs::perms::none);
}

TEST_F(Archive, ThatIsCutShortOrWhoseSourceFailsIsAnError) {
  write("src/weights", noise(400'000, 256));
  store(scan_of("src"), root / "cut.tar.gz", progress);
  fs::resize_file(root / "cut.tar.gz", 300'000);
  const Pull failing = [](std::span<char>) -> std::size_t { throw outside_error("test.dropped", "dropped"); };

  EXPECT_THAT([&] { unpack(root / "cut.tar.gz", root / "into", findings); }, FailsWith("bundle.damaged"));
  EXPECT_FALSE(fs::exists(root / "into/weights"));
  EXPECT_THAT([&] { unpack(failing, root / "into", findings); }, FailsWith("test.dropped"));
}

}  // namespace
}  // namespace sortie::bundle
