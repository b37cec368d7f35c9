#include <gmock/gmock.h>

#include "runs/deploy/invoke.hpp"
#include "runs/deploy/plan.hpp"
#include "support/findings.hpp"
#include "support/yaml.hpp"

namespace sortie::deploy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Findings findings_of(const std::string& keys, const std::string& defaults = "Model: {ExecutionRoleArn: Serving}") {
  Findings findings;
  check_deployment(decode(from_yaml(keys), from_yaml("region: us-west-2"), from_yaml(defaults), findings), findings);
  return findings;
}

TEST(ADeployment, NeedsARoleFromItsKeysOrTheDefaultsFile) {
  EXPECT_THAT(findings_of("instance_type: ml.m5.xlarge"), IsEmpty());
  EXPECT_THAT(findings_of("instance_type: ml.m5.xlarge", "{}"), ElementsAre(IsError("deploy.no-role", "role")));
}

TEST(ADeployment, NeedsAnInstanceTypeUnlessItIsServerless) {
  EXPECT_THAT(findings_of("{}"), ElementsAre(IsError("deploy.no-instance", "instance_type")));
  EXPECT_THAT(findings_of("{serverless_inference_config: {}, instance_type: ml.m5.xlarge}"),
              ElementsAre(IsWarning("deploy.unused-key", "instance_type")));
}

TEST(ADeployment, IsRefusedForWhatSageMakerWouldRefuse) {
  EXPECT_THAT(findings_of("{instance_type: ml.m5.xlarge, subnets: [subnet-1], endpoint_name: my_model}"),
              ElementsAre(IsError("deploy.half-a-vpc", "subnets"), IsError("sagemaker.bad-name", "endpoint_name")));
}

TEST(ARequestsContentType, FollowsTheFileNameOrElseTheContent) {
  EXPECT_EQ(payload_of("1,2", "rows.CSV", "").content_type, "text/csv");
  EXPECT_EQ(payload_of("[1]", "body", "").content_type, "application/json");
  EXPECT_EQ(payload_of("1,2", "body", "").content_type, "application/octet-stream");
}

TEST(ARequestsByteOrderMark, IsDroppedOnlyFromText) {
  EXPECT_EQ(payload_of("\uFEFF[1]", "body.json", "").body, "[1]");
  EXPECT_EQ(payload_of("\uFEFF[1]", "body.npy", "").body, "\uFEFF[1]");
}

}  // namespace
}  // namespace sortie::deploy
