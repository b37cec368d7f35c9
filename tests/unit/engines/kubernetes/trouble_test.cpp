#include "engines/kubernetes/trouble.hpp"

#include <gtest/gtest.h>

namespace sortie::kubernetes {
namespace {

TEST(Quantity, IsReadWithEachKindOfSuffix) {
  EXPECT_EQ(parse_quantity("500m"), 0.5);
  EXPECT_EQ(parse_quantity("2Ki"), 2048);
  EXPECT_EQ(parse_quantity("1.5G"), 1.5e9);
  EXPECT_EQ(parse_quantity("2e3"), 2000);
  for (const char* bad : {"", "Gi", "4GB", "1.2.3", "-1"}) EXPECT_EQ(parse_quantity(bad), std::nullopt) << bad;
}

TEST(AFullQuota, IsTroubleOnlyWhenAllPodsCouldNeverFit) {
  const std::string words =
      "exceeded quota: site, requested: limits.cpu=100m,limits.memory=1Gi, used: limits.cpu=300m,limits.memory=8Gi, "
      "limited: limits.cpu=300m,limits.memory=8Gi";

  EXPECT_FALSE(trouble_in(words, Seconds::max(), 3));
  EXPECT_EQ(trouble_in(words, Seconds(0), 4).value_or(Trouble()).cause, Cause::quota);
}

TEST(WhatIsMissing, IsTroubleOnlyAfterAWhile) {
  const std::string words = R"(secret "hub" not found)";

  EXPECT_FALSE(trouble_in(words, Seconds(60), 1));
  EXPECT_TRUE(trouble_in(words, Seconds(600), 1));
}

TEST(ALackOfMachines, IsNeverTrouble) {
  EXPECT_FALSE(trouble_in("0/3 nodes are available: 3 Insufficient nvidia.com/gpu.", Seconds::max(), 1));
}

}  // namespace
}  // namespace sortie::kubernetes
