#include <cstdlib>

#include "core/base/files.hpp"
#include "core/base/tool.hpp"
#include "core/remote/git.hpp"
#include "core/remote/web.hpp"
#include "support/findings.hpp"

namespace sortie::remote {
namespace {

TEST(AWebAddress, GivesUpItsCredentialsDecoded) {
  const Address address = split_address("https://me%40lab:p@ss@host:8443/a@b");

  EXPECT_EQ(address.url, "https://host:8443/a@b");
  EXPECT_EQ(address.credentials.username, "me@lab");
  EXPECT_EQ(address.credentials.password, "p@ss");
  EXPECT_EQ(origin_of(address.url), "https://host:8443");
}

TEST(AWebAddress, IsShownWithoutCredentialsOrSignature) {
  EXPECT_EQ(shown_url("https://token@host/recipe.yaml?signature=x"), "https://host/recipe.yaml");
}

TEST(AnSshAddress, StaysWhole) { EXPECT_EQ(split_address("ssh://git@host/code").url, "ssh://git@host/code"); }

/// A repository with one commit on `main`, and an empty cache.
class ACheckout : public testing::Test {
 public:
  ACheckout() {
    setenv("SORTIE_HOME", home.path().c_str(), 1);
    setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
    git({"init", "--quiet", "--initial-branch=main"});
    first = commit("one");
  }

  std::string git(const Strings& words) const {
    Command command{.argv = {"git", "-c", "user.name=a", "-c", "user.email=a@example.com"}, .folder = origin.path()};
    command.argv.append_range(words);
    return std::string(trim(tool_output(command)));
  }

  std::string commit(const std::string& content) const {
    write_file(origin.path() / "train.py", content);
    git({"add", "--all"});
    git({"commit", "--quiet", "--message", content});
    return git({"rev-parse", "HEAD"});
  }

  TemporaryFolder home;
  TemporaryFolder origin;
  Progress progress;
  std::string first;
};

TEST_F(ACheckout, StaysAtItsFirstCommitUnlessItFollowsItsRef) {
  Repository repository{.address = origin.path(), .ref = "main"};
  EXPECT_FALSE(cached(repository));
  check_out(repository, progress);
  const std::string second = commit("two");

  EXPECT_EQ(check_out(repository, progress).value().commit, first);
  repository.follows_ref = true;
  EXPECT_EQ(check_out(repository, progress).value().commit, second);
}

TEST_F(ACheckout, OfAShortCommitHoldsThatCommitsFiles) {
  commit("two");

  const Checkout checkout = check_out({.address = origin.path(), .commit = first.substr(0, 8)}, progress).value();

  EXPECT_EQ(checkout.commit, first);
  EXPECT_EQ(read_file(checkout.folder / "train.py"), "one");
}

TEST_F(ACheckout, KeepsOnlyLinksThatStayInside) {
  fs::create_symlink("train.py", origin.path() / "inside");
  fs::create_symlink(home.path(), origin.path() / "outside");
  commit("links");

  const fs::path folder = check_out({.address = origin.path()}, progress).value().folder;

  EXPECT_THAT(entries_of(folder), testing::UnorderedElementsAre(folder / "train.py", folder / "inside"));
}

TEST_F(ACheckout, TellsAMissingRefFromAMissingRepository) {
  EXPECT_FALSE(check_out({.address = origin.path(), .ref = "absent"}, progress));
  EXPECT_THAT([&] { check_out({.address = origin.path() / "absent"}, progress); }, FailsWith("git.failed"));
}

}  // namespace
}  // namespace sortie::remote
