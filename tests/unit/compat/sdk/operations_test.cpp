#include "compat/sdk/operations.hpp"

#include "support/fake_aws.hpp"
#include "support/findings.hpp"
#include "support/yaml.hpp"

namespace sortie::sdk {
namespace {

/// Only operations that are offline: the others make their own session, and tests/python has them.
class AnOperation : public aws::FakeAws {
 public:
  Value ask(std::string_view operation, std::string arguments) {
    Value question = from_yaml(std::move(arguments));
    question.set("job", from_yaml("{backend: sagemaker, region: eu-west-1, default_bucket: ours}"));
    return perform(operation, question, progress);
  }
};

TEST_F(AnOperation, GivesTheSessionsSettings) {
  EXPECT_EQ(ask("settings", "keys: [default_bucket, role]"),
            from_yaml("{region: eu-west-1, default_bucket: ours, role: null}"));
  EXPECT_EQ(ask("bucket", "{}"), from_yaml("bucket: ours"));
}

TEST_F(AnOperation, FindsAnImageInEitherTableAndInTheSessionsRegion) {
  EXPECT_EQ(ask("image", "{framework: pytorch, version: '2.2', instance_type: ml.m5.large, scope: training}")["uri"],
            Value("763104351884.dkr.ecr.eu-west-1.amazonaws.com/pytorch-training:2.2-cpu-py310"));
  EXPECT_EQ(ask("image", "{framework: xgboost, version: '1.7-1'}")["uri"],
            Value("141502667606.dkr.ecr.eu-west-1.amazonaws.com/sagemaker-xgboost:1.7-1"));
}

TEST_F(AnOperation, AsksForAScopeWhereThereAreSeveral) {
  EXPECT_THAT([&] { ask("image", "{framework: pytorch, version: '2.2'}"); }, FailsWith("image.no-scope"));
}

TEST_F(AnOperation, RefusesWhatItDoesNotKnow) {
  EXPECT_THAT([&] { ask("dance", "{}"); }, FailsWith("cli.usage"));
  EXPECT_THAT([&] { ask("call", "service: lambda"); }, FailsWith("cli.usage"));
  EXPECT_THAT([&] { ask("delete", "resource: Bucket"); }, FailsWith("cli.usage"));
}

}  // namespace
}  // namespace sortie::sdk
