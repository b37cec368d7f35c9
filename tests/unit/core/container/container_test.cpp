#include "core/base/files.hpp"
#include "core/container/reference.hpp"
#include "core/container/tool.hpp"
#include "support/findings.hpp"

namespace sortie::container {
namespace {

TEST(AnImageName, TellsARegistrysPortFromItsTag) {
  const Reference full = Reference::of("localhost:5000/team/train:v1@sha256:ab");

  EXPECT_EQ((Strings{full.registry, full.path, full.tag, full.digest}),
            (Strings{"localhost:5000", "team/train", "v1", "sha256:ab"}));
  EXPECT_EQ(Reference::of("team/train").registry, "");
}

TEST(AnImageName, FollowsTheOciSpecification) {
  for (const char* name : {"a", "a--b/c__d.e:V_1", "host.io:1/a"}) EXPECT_TRUE(Reference::of(name).is_valid()) << name;
  for (const char* name : {"", "Train", "a..b", "a//b", "a:", "a:-x", "-x.io/a"})
    EXPECT_FALSE(Reference::of(name).is_valid()) << name;
}

TEST(AnEcrRegistry, IsKnownOnlyUnderItsPartitionsOwnSuffix) {
  EXPECT_EQ(EcrRegistry::of("123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn").value().region, "cn-north-1");
  EXPECT_EQ(EcrRegistry::of("123456789012.dkr-ecr.us-west-2.on.aws").value().account, "123456789012");
  EXPECT_FALSE(EcrRegistry::of("123456789012.dkr.ecr.us-west-2.amazonaws.com.example.com"));
  EXPECT_FALSE(EcrRegistry::of("123.dkr.ecr.us-west-2.amazonaws.com"));
}

struct ATool : testing::Test {
  /// A shell script in place of Docker.
  [[nodiscard]] ContainerTool docker(const std::string& script) const {
    write_file(folder.path() / "docker", "#!/bin/sh\n" + script, 0755);
    return {folder.path() / "docker"};
  }

  TemporaryFolder folder;
  Progress progress;
};

TEST_F(ATool, GetsAPasswordOnItsInputAndNotInItsArguments) {
  docker(R"({ echo "$@"; cat; } > "$0.got")").log_in("host", "AWS", "made-up");

  EXPECT_EQ(read_file(folder.path() / "docker.got"), "login --username AWS --password-stdin host\nmade-up");
}

TEST_F(ATool, MustNameTheDigestThatItPushed) {
  const std::string digest = "sha256:" + std::string(64, 'a');

  EXPECT_EQ(docker("echo v1: digest: " + digest + " size: 1").push("a:v1", progress), digest);
  EXPECT_THAT([&] { docker("echo done").push("a:v1", progress); }, FailsWith("system.tool-failed"));
}

TEST_F(ATool, DoesNotTakeARefusalForAMissingImage) {
  EXPECT_TRUE(docker("echo manifest unknown >&2; exit 1").ask_registry("a:v1").absent);
  EXPECT_FALSE(docker("echo denied >&2; exit 1").ask_registry("a:v1").absent);
}

TEST_F(ATool, BuildsWithDockersOwnManifestWhereTheBuilderOffersAChoice) {
  const auto asks_for_it = [&](const std::string& answer_of_buildx, const Strings& options) {
    docker(R"([ "$1" != buildx ] || exec )" + answer_of_buildx + R"(; echo "$@" > "$0.got")")
        .build({.dockerfile = folder.path() / "Dockerfile", .context = folder.path(), .options = options}, "a",
               progress);
    return read_file(folder.path() / "docker.got").contains("--output type=docker,oci-mediatypes=false");
  };

  EXPECT_TRUE(asks_for_it("true", {}));
  EXPECT_FALSE(asks_for_it("false", {}));
  EXPECT_FALSE(asks_for_it("true", {"--output=type=image"}));
}

TEST_F(ATool, ReadsContainerignoreOnlyIfItIsPodman) {
  const Build build{.dockerfile = folder.path() / "Dockerfile", .context = folder.path()};
  write_file(folder.path() / ".dockerignore", "");
  write_file(folder.path() / ".containerignore", "");

  EXPECT_EQ(ContainerTool{"docker"}.ignore_file(build), folder.path() / ".dockerignore");
  EXPECT_EQ(ContainerTool{"podman"}.ignore_file(build), folder.path() / ".containerignore");
}

}  // namespace
}  // namespace sortie::container
