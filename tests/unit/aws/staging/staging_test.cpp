#include "aws/staging/download.hpp"
#include "aws/staging/upload.hpp"
#include "support/fake_aws.hpp"
#include "support/findings.hpp"

namespace sortie::staging {
namespace {

using aws::answer;
using testing::ElementsAre;

/// A listing of objects of one byte each.
aws::HttpReply listing(const Strings& keys) {
  std::string contents;
  for (const auto& key : keys) contents += "<Contents><Key>" + key + "</Key><Size>1</Size><ETag>e</ETag></Contents>";
  return answer(200, "<ListBucketResult>" + contents + "</ListBucketResult>");
}

struct Staging : aws::FakeAws {
  [[nodiscard]] Strings targets_of(std::string_view method) const {
    Strings targets;
    for (const auto& request : wire->sent) {
      if (request.method == method) targets.push_back(request.target);
    }
    return targets;
  }

  /// The files `a` and `b`, of one byte each.
  [[nodiscard]] bundle::Manifest two_files() const {
    for (const char* name : {"a", "b"}) write_file(folder / name, name);
    Findings findings;
    return scan_input(folder, "inputs.train", findings);
  }

  fs::path folder = home.path() / "folder";
};

TEST_F(Staging, RefusesADefaultBucketOfAnotherAccount) {
  wire->otherwise = answer(403);

  EXPECT_THAT([&] { ensure_default_bucket(s3(), "123456789012"); }, FailsWith("staging.bucket-not-ours"));
  ASSERT_FALSE(wire->sent.empty());
  for (const auto& call : wire->sent)
    EXPECT_EQ(aws::header(call.headers, "x-amz-expected-bucket-owner"), "123456789012");
}

TEST_F(Staging, CopiesCodeThatItHasUploadedBefore) {
  const auto code = two_files();
  put_bundle(s3(), code, {"b", "first"});
  wire->replies = {answer(404), answer(200, "", {{"x-amz-meta-sortie-digest", code.digest}}), answer(200, "<Done/>")};

  put_bundle(s3(), code, {"b", "second"});

  EXPECT_THAT(targets_of("PUT"), ElementsAre("/first", "/second"));
  EXPECT_EQ(aws::header(wire->sent.back().headers, "x-amz-copy-source"), "b/first");
}

TEST_F(Staging, UploadsOnlyTheFilesOfAnInputThatAreMissing) {
  const auto input = two_files();
  const std::string prefix = input_uri({"b", "root"}, input).key;
  wire->replies = {listing({prefix + "a"})};

  put_input(s3(), input, {"b", "root"});

  EXPECT_THAT(targets_of("PUT"), ElementsAre("/" + prefix + "b"));
}

TEST_F(Staging, CopiesNoCheckpointsIntoAPlaceThatHoldsOthers) {
  wire->replies = {listing({"old/1"}), listing({"new/2"})};
  const auto copy = [&] { copy_checkpoints(s3(), {"b", "old"}, {"b", "new"}, false); };

  EXPECT_THAT(copy, FailsWith("rerun.checkpoints-in-the-way"));
  EXPECT_THAT(targets_of("PUT"), testing::IsEmpty());
}

TEST_F(Staging, FetchesNothingOutsideItsFolder) {
  wire->replies = {listing({"out/../escaped", "out/kept"}), answer(200, "x")};
  Strings written;

  EXPECT_TRUE(fetch_prefix(s3(), {"b", "out"}, folder, &written));

  EXPECT_THAT(written, ElementsAre((folder / "kept").string()));
  EXPECT_EQ(read_file(folder / "kept"), "x");
}

TEST_F(Staging, MakesNoFolderForAMissingArchive) {
  wire->replies = {aws::xml_error("NoSuchKey", 404)};

  EXPECT_FALSE(fetch_archive(s3(), {"b", "model.tar.gz"}, folder));
  EXPECT_FALSE(fs::exists(folder));
}

TEST_F(Staging, DownloadsAnObjectAgainOnlyWhenItsETagChanges) {
  const auto head = [](const char* etag) { return answer(200, "", {{"etag", etag}, {"content-length", "1"}}); };
  wire->replies = {head("1"), answer(200, "x"), head("1"), head("2"), answer(200, "y")};

  for (const char* name : {"a", "b", "c"}) mirror_object(s3(), {"b", "data"}, folder / name);

  EXPECT_EQ(read_file(folder / "a") + read_file(folder / "b") + read_file(folder / "c"), "xxy");
}

}  // namespace
}  // namespace sortie::staging
