#include "job/exposed_secrets.hpp"

#include <gtest/gtest.h>

namespace sortie::job {
namespace {

TEST(ATextWithAToken, IsNeverPassedOverWhereverTheShortestTokenStands) {
  const std::string token = "hf_" + std::string(20, 'A');
  ASSERT_TRUE(looks_secret("", token));
  ASSERT_FALSE(looks_secret("", token.substr(0, token.size() - 1)));

  for (const std::string& text : {token, "login " + token, token + " --quiet"})
    EXPECT_TRUE(may_hold_token(text)) << text;
  EXPECT_FALSE(may_hold_token("the checkpoint is saved as hf_model"));
}

}  // namespace
}  // namespace sortie::job
