#include <gmock/gmock.h>

#include "core/catalog/images.hpp"
#include "core/catalog/instances.hpp"
#include "core/catalog/limits.hpp"
#include "core/catalog/regions.hpp"
#include "core/catalog/table.hpp"

namespace sortie::catalog {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using Part = NoImage::Part;

TEST(Table, SkipsCommentsAndKeepsEmptyCells) {
  const Table table("# note\r\nname\tlist\tsize\r\na\tx,y\t1.5\r\n\r\nb\t-\t\r\n");

  ASSERT_EQ(table.rows().size(), 2);
  EXPECT_THAT(table.find("name", "a")->list("list"), ElementsAre("x", "y"));
  EXPECT_EQ(table.find("name", "a")->number("size"), 1.5);
  EXPECT_THAT(table.find("name", "b")->list("list"), ElementsAre());
  EXPECT_EQ(table.find("name", "b")->number("size"), std::nullopt);
  EXPECT_THROW(Table("a\tb\nc\n"), std::logic_error);
}

TEST(Instance, CountsGpusOrUsableNeuronCores) {
  EXPECT_EQ(find_instance("p4d.24xlarge")->devices(), 8);
  EXPECT_EQ(find_instance("ml.trn1.32xlarge")->devices(), 32);
  EXPECT_EQ(find_instance("ml.trn2.48xlarge")->devices(), 64);
  EXPECT_EQ(find_instance("ml.trn2.48xlarge")->neuron_chips, 16);
  EXPECT_EQ(find_instance("ml.m5.large")->devices(), 0);
  EXPECT_TRUE(find_instance("ml.m5.large")->described);
  EXPECT_FALSE(find_instance("ml.p2.xlarge")->described);
}

TEST(Instance, NeedsNoSizeWhenItsFamilyHasOne) {
  EXPECT_EQ(only_size_of("p4de")->type, "ml.p4de.24xlarge");
  EXPECT_EQ(only_size_of("g5"), nullptr);
}

TEST(UnknownInstance, IsATypoOnlyWhenAwsWouldNotNameOneSo) {
  using enum InstanceVerdict::Kind;
  for (const char* type :
       {"ml.g5.12xlarg", "ml.g5.13xlarge", "ml.5g.xlarge", "ml.p4ed.24xlarge", "ml.G5.xlarge", "ml.p4dd.24xlarge"})
    EXPECT_EQ(judge_instance(type).kind, typo) << type;
  for (const char* type :
       {"ml.p9.48xlarge", "ml.g8e.xlarge", "ml.trn3.48xlarge", "ml.p4d.48xlarge", "ml.p7-r100.72xlarge"})
    EXPECT_EQ(judge_instance(type).kind, unlisted) << type;
  for (const char* type : {"large gpu", "ml.g5", "ml.g5.", "ml..xlarge", "m1.g5.xlarge", ""})
    EXPECT_EQ(judge_instance(type).kind, malformed) << type;
  EXPECT_EQ(judge_instance("ml.g5.12xlarg").nearest, "ml.g5.12xlarge");
}

TEST(Region, BelongsToThePartitionWithItsPrefix) {
  EXPECT_EQ(partition_of("cn-north-1").dns_suffix, "amazonaws.com.cn");
  EXPECT_EQ(partition_of("us-isob-east-1").name, "aws-iso-b");
  EXPECT_EQ(partition_of("xx-new-9").name, "aws");
  EXPECT_FALSE(has_debugger("me-central-1"));
  EXPECT_TRUE(has_debugger("us-west-2"));
}

TEST(Limit, AllowsBothEnds) {
  EXPECT_TRUE(limit("job_name.length").allows(63));
  EXPECT_FALSE(limit("job_name.length").allows(64));
  EXPECT_THROW(limit("no.such"), std::logic_error);
}

auto in_oregon(ImageQuery query) {
  if (query.region.empty()) query.region = "us-west-2";
  if (query.instance_type.empty()) query.instance_type = "ml.g5.xlarge";
  return find_image(query);
}

TEST(Image, KeepsAnAliasShortAndNeedsNoPythonWhenThereIsOne) {
  const auto found = in_oregon({.version = "2.5", .region = "cn-north-1"}).value();

  EXPECT_EQ(found.uri, "727897471807.dkr.ecr.cn-north-1.amazonaws.com.cn/pytorch-training:2.5-gpu-py311");
  EXPECT_EQ(found.row->version, "2.5.1");
}

TEST(Image, FollowsTheInstanceWhereTheTableCannotSay) {
  EXPECT_THAT(in_oregon({.version = "1.6", .py_version = "py3", .instance_type = "ml.p4d.24xlarge"})->uri,
              EndsWith(":1.6-gpu-py3-cu110-ubuntu18.04-v3"));
  EXPECT_THAT(in_oregon({.framework = "pytorch-smp", .version = "2.0.1", .instance_type = "ml.p5.48xlarge"})->uri,
              EndsWith("-cu121"));
  EXPECT_THAT(in_oregon({.version = "1.11", .instance_type = "ml.trn1.2xlarge"})->uri,
              EndsWith("neuron:1.11-neuron-py38-sdk2.4.0-ubuntu20.04"));
  EXPECT_EQ(in_oregon({.scope = "inference", .version = "2.4", .instance_type = "ml.c7g.large"})->row->scope,
            "inference_graviton");
}

TEST(Image, ThatIsMissingNamesThePartAtFault) {
  EXPECT_EQ(in_oregon({.framework = "jax"}).error().part, Part::framework);
  EXPECT_EQ(in_oregon({.version = "9.9"}).error().part, Part::version);
  EXPECT_THAT(in_oregon({.version = "2.5.1", .py_version = "py38"}).error().choices, ElementsAre("py311"));
  EXPECT_THAT(in_oregon({.version = "2.5.1", .region = "xx-new-9"}).error().choices, Contains("us-west-2"));
  EXPECT_EQ(in_oregon({.version = "2.5.1", .instance_type = "ml.p2.xlarge"}).error().part, Part::processor);
  EXPECT_EQ(in_oregon({.framework = "huggingface", .version = "4.36", .base = "pytorch2.1.0"}).error().part,
            Part::base);
}

TEST(Image, OfEveryRowCanBeFound) {
  for (const auto& image : all_images()) {
    const auto found = find_image({.framework = std::string(image.framework),
                                   .scope = std::string(image.scope),
                                   .version = std::string(image.version),
                                   .base = std::string(image.base),
                                   .py_version = image.pythons.empty() ? "" : image.pythons.back(),
                                   .processor = image.processors.empty() ? "" : image.processors.back(),
                                   .region = image.regions().at(0)});
    ASSERT_TRUE(found) << found.error().message;
    EXPECT_EQ(found->row, &image);
    EXPECT_FALSE(found->uri.contains('{')) << found->uri;
  }
}

}  // namespace
}  // namespace sortie::catalog
