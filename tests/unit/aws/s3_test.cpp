#include "support/fake_aws.hpp"
#include "support/findings.hpp"

namespace sortie::aws {
namespace {

using Storage = FakeAws;

HttpReply broken_after(std::string body) {
  auto reply = answer(200, std::move(body), {{"etag", "v1"}});
  reply.fault = HttpReply::Fault::network;
  return reply;
}

TEST(S3Uri, JoinsWithOneSlash) {
  EXPECT_EQ((S3Uri::of("s3://b") / "x").text(), "s3://b/x");
  EXPECT_EQ((S3Uri::of("s3://b/p/") / "/x" / "").text(), "s3://b/p/x/");
  for (const char* text : {"s3://", "s3:///x", "b/x", "s3://a b/x"}) EXPECT_EQ(S3Uri::parse(text), std::nullopt);
}

TEST_F(Storage, PutsTheBucketInTheHostUnlessItHasDots) {
  s3().put({"plain", "a b/é"}, "");
  s3().put({"with.dots", "k"}, "");

  EXPECT_EQ(wire->sent[0].origin + wire->sent[0].target, "https://plain.s3.us-west-2.amazonaws.com/a%20b/%C3%A9");
  EXPECT_EQ(wire->sent[1].origin + wire->sent[1].target, "https://s3.us-west-2.amazonaws.com/with.dots/k");
}

TEST_F(Storage, RemembersABucketInAnotherRegion) {
  wire->replies = {answer(301, "", {{"x-amz-bucket-region", "eu-west-1"}})};

  s3().put({"b", "k"}, "");
  s3().put({"b", "k"}, "");

  ASSERT_EQ(wire->sent.size(), 3);
  EXPECT_EQ(wire->sent[2].origin, "https://b.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(wire->sent[2].signing_region, "eu-west-1");
}

TEST_F(Storage, TakesUpABrokenDownloadOfTheSameVersion) {
  wire->replies = {broken_after("abc"), no_connection(), answer(206, "def", {{"content-range", "bytes 3-5/6"}})};

  EXPECT_EQ(s3().read({"b", "k"}), "abcdef");
  EXPECT_EQ(header(wire->sent[2].headers, "range"), "bytes=3-");
  EXPECT_EQ(header(wire->sent[2].headers, "if-match"), "v1");
}

TEST_F(Storage, DoesNotRepeatBytesWhenTheServerIgnoresTheRange) {
  wire->replies = {broken_after("abc"), answer(200, "abcdef")};

  EXPECT_THAT([&] { s3().read({"b", "k"}); }, FailsWith("aws.unavailable"));
}

TEST_F(Storage, ListsKeysWithTheirEntitiesAndSpaces) {
  wire->replies = {answer(200, "<R><Contents><Key>a&amp;&#xE9;</Key></Contents><Contents><Key> </Key></Contents></R>")};

  const auto objects = s3().list({"b", ""});

  EXPECT_EQ((Strings{objects.at(0).key, objects.at(1).key}), (Strings{"a&é", " "}));
}

TEST_F(Storage, RefusesAnAnswerThatIsCutShortOrNestedTooDeeply) {
  std::string deep;
  for (int level = 0; level < 100; ++level) deep.insert(0, "<a>").append("</a>");
  for (const auto& body : Strings{"<R><Contents>", deep}) {
    wire->replies = {answer(200, body)};
    EXPECT_THAT([&] { s3().list({"b", ""}); }, FailsWith("aws.unavailable"));
  }
}

TEST_F(Storage, RetriesACopyWhose200HoldsAnError) {
  wire->replies = {xml_error("InternalError", 200), answer(200, "  "), answer(200, "<CopyObjectResult/>")};

  s3().copy({"b", "from"}, {.bytes = 1}, {"b", "to"});

  EXPECT_EQ(wire->sent.size(), 3);
}

TEST_F(Storage, CopiesAVeryLargeObjectInPartsThatCoverIt) {
  constexpr std::int64_t size = 6'000'000'001;
  wire->otherwise = answer(200, "<R><UploadId>u</UploadId><ETag>e</ETag></R>");

  s3().copy({"b", "from"}, {.bytes = size}, {"b", "to"});

  std::map<std::int64_t, std::int64_t> ranges;
  for (const auto& request : wire->sent) {
    const auto range = header(request.headers, "x-amz-copy-source-range");
    if (range.empty()) continue;
    const auto ends = split(range.substr(range.find('=') + 1), '-');
    ranges[parse_integer(ends[0]).value()] = parse_integer(ends[1]).value();
  }
  std::int64_t next = 0;
  for (const auto [first, last] : ranges) EXPECT_EQ(first, std::exchange(next, last + 1));
  EXPECT_EQ(next, size);
}

TEST_F(Storage, AbortsAnUploadWhoseProducerFails) {
  wire->otherwise = answer(200, "<R><UploadId>u</UploadId></R>");
  const auto produce = [](const Sink& sink) {
    sink(std::string(9 << 20, 'x'));
    throw input_error("changed", "a file has changed");
  };

  EXPECT_THAT([&] { s3().upload({"b", "k"}, produce); }, FailsWith("changed"));
  EXPECT_EQ(wire->sent.back().method + wire->sent.back().target, "DELETE/k?uploadId=u");
}

}  // namespace
}  // namespace sortie::aws
