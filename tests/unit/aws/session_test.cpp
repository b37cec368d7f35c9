#include <algorithm>

#include "support/fake_aws.hpp"
#include "support/findings.hpp"

namespace sortie::aws {
namespace {

using enum Failure::Kind;
using testing::ElementsAre;
using testing::HasSubstr;

struct Call : FakeAws {
  Value create(const CallOptions& how = {}) {
    return session().call(Service::sagemaker, "CreateTrainingJob", Value::map(), how);
  }
};

TEST_F(Call, ThatIsThrottledPausesLongerEachTime) {
  wire->replies.assign(6, json_error("ThrottlingException"));

  create({.at_most_once = true});

  EXPECT_EQ(pauses.size(), 6);
  EXPECT_TRUE(std::ranges::is_sorted(pauses));
  EXPECT_GE(pauses.back(), 15 * pauses.front());
}

TEST_F(Call, ThatIsThrottledDoesNotPauseInStepWithOthers) {
  wire->replies.assign(6, json_error("ThrottlingException"));
  create();
  const auto first = std::exchange(pauses, {});

  wire->replies.assign(6, json_error("ThrottlingException"));
  create();

  EXPECT_EQ(pauses.size(), first.size());
  EXPECT_NE(pauses, first);
}

TEST_F(Call, AtMostOnceIsNotSentAgainAfterAnUnclearAnswer) {
  for (const auto& unclear : {lost_reply(), answer(500), answer(200, "<html>")}) {
    wire->sent.clear();
    wire->replies = {no_connection(), unclear};

    EXPECT_TRUE(failure([&] { create({.at_most_once = true}); }).maybe_carried_out);
    EXPECT_EQ(wire->sent.size(), 2);
  }
}

TEST_F(Call, ThatNeverConnectedWasNotCarriedOut) {
  set("AWS_MAX_ATTEMPTS", "2");
  wire->otherwise = no_connection();

  EXPECT_FALSE(failure([&] { create(); }).maybe_carried_out);
  EXPECT_EQ(wire->sent.size(), 2);
}

TEST_F(Call, RemembersALostReplyWhenALaterAttemptIsRefused) {
  wire->replies = {lost_reply(), json_error("com.amazon#ResourceInUse:http://x")};

  const auto why = failure([&] { create(); });

  EXPECT_EQ(why.name, "ResourceInUse");
  EXPECT_EQ(why.kind, refused);
  EXPECT_TRUE(why.maybe_carried_out);
}

TEST_F(Call, TellsFailuresApartByNameBeforeStatus) {
  wire->replies = {json_error("AccessDeniedException"), json_error("ExpiredTokenException", 403),
                   json_error("UnrecognizedClientException"), json_error("ResourceLimitExceeded")};

  for (const auto kind : {denied, expired_credentials, bad_credentials, refused})
    EXPECT_EQ(failure([&] { create(); }).kind, kind);
}

TEST_F(Call, ToAQueryServiceSendsAFormAndReadsLists) {
  wire->replies = {answer(200,
                          "<?xml version='1.0'?><XResponse a='b'><XResult><L><member>a "
                          "&amp;&#34;</member><member><![CDATA[<]]></member></L><E/></XResult></XResponse>")};

  const auto reply = session().call(Service::iam, "X", Value::map({{"Names", Value::list({"a b"})}, {"On", true}}));

  EXPECT_EQ(wire->sent[0].content, "Action=X&Version=2010-05-08&Names.member.1=a%20b&On=true");
  EXPECT_EQ(wire->sent[0].signing_region, "us-east-1");
  EXPECT_THAT(reply["L"].texts(), ElementsAre("a &\"", "<"));
}

using Settings = FakeAws;

TEST_F(Settings, GiveTheRegionFromTheJobThenTheEnvironmentThenTheProfile) {
  EXPECT_EQ(find_region("", ""), std::nullopt);
  configure(
      "\xEF\xBB\xBF[default]\r\nregion=a\r\n[profile  \"my lab\"] # note\r\ns3 =\r\n  region = no\r\nRegion = b\r\n");
  EXPECT_EQ(find_region("", ""), "a");
  EXPECT_EQ(find_region("", "my lab"), "b");
  set("AWS_DEFAULT_REGION", "c");
  EXPECT_EQ(find_region("", "my lab"), "c");
  EXPECT_EQ(find_region("d", ""), "d");
}

TEST_F(Settings, GiveTheMostSpecificEndpoint) {
  const auto logs = [] { return endpoint_of(read_profile(""), Service::logs, "cn-north-1").origin; };
  EXPECT_EQ(logs(), "https://logs.cn-north-1.amazonaws.com.cn");
  configure("[default]\nendpoint_url = http://a/\n");
  EXPECT_EQ(logs(), "http://a");
  configure(
      "[default]\nendpoint_url = http://a\nservices = s\n[services s]\ncloudwatch_logs =\n  endpoint_url = http://b\n");
  EXPECT_EQ(logs(), "http://b");
  set("AWS_ENDPOINT_URL", "http://c");
  EXPECT_EQ(logs(), "http://c");
  set("AWS_ENDPOINT_URL_CLOUDWATCH_LOGS", "localhost:9000");
  EXPECT_THAT(logs, FailsWith("aws.bad-endpoint"));
}

TEST_F(Settings, ThatNameAMissingProfileOrNoRegionAreRefused) {
  options.region = "";
  EXPECT_THAT([&] { session(); }, FailsWith("aws.no-region"));
  options.profile = "absent";
  EXPECT_THAT([&] { session(); }, FailsWith("aws.no-profile"));
}

using KeySource = Call;

TEST_F(KeySource, ThatIsMissingSendsNothingAndSparesTheMetadataService) {
  set("AWS_ACCESS_KEY_ID", "");

  EXPECT_EQ(failure([&] { create(); }).kind, no_credentials);
  EXPECT_TRUE(wire->sent.empty());
  EXPECT_TRUE(wire->asked.empty());
}

TEST_F(KeySource, InTheJobsProfileWinsOverTheEnvironment) {
  configure("[profile lab]\naws_access_key_id = lab\naws_secret_access_key = s\n");
  options.profile = "lab";

  EXPECT_EQ(session().credentials().id, "lab");
}

TEST_F(KeySource, ThatFailsDoesNotFallBackOrLookLikeADeniedCall) {
  configure("[profile lab]\nrole_arn = r\ncredential_source = Environment\n");
  options.profile = "lab";
  wire->replies = {lost_reply(), xml_error("AccessDenied", 403)};

  const auto why = failure([&] { create(); });

  EXPECT_EQ(why.kind, no_credentials);
  EXPECT_FALSE(why.maybe_carried_out);
  EXPECT_THAT(why.message, HasSubstr("AssumeRole"));
}

TEST_F(KeySource, ThatLeadsToItselfIsRefused) {
  configure("[profile a]\nrole_arn = r\nsource_profile = b\n[profile b]\nrole_arn = r\nsource_profile = a\n");
  options.profile = "a";

  EXPECT_THAT(failure([&] { create(); }).message, HasSubstr("a -> b -> a"));
}

TEST_F(KeySource, ForAWebIdentityIsUnsignedAndKeepsItsExpiry) {
  write_file(home.path() / "token", "jwt\n");
  set("AWS_ACCESS_KEY_ID", "");
  set("AWS_WEB_IDENTITY_TOKEN_FILE", home.path() / "token");
  set("AWS_ROLE_ARN", "role");
  wire->replies = {
      answer(200,
             "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>web</"
             "AccessKeyId><SecretAccessKey>s</SecretAccessKey><Expiration>2099-01-01T02:00:00.5+02:00</Expiration></"
             "Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>")};

  EXPECT_EQ(format_utc(session().credentials().expires.value()), "2099-01-01T00:00:00Z");
  EXPECT_EQ(wire->sent[0].credentials.id, "");
  EXPECT_THAT(wire->sent[0].content, testing::EndsWith("WebIdentityToken=jwt"));
}

}  // namespace
}  // namespace sortie::aws
