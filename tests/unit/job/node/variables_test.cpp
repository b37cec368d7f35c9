#include "job/node/variables.hpp"

#include <gtest/gtest.h>

namespace sortie::node {
namespace {

TEST(AVariable, MayNameItselfOrStartAPathWithAnother) {
  for (const char* value : {"/opt/bin:$PATH", "${PATH}x", "$HOME/bin", "/bin:$HOME/bin", "${TOOLS}"})
    EXPECT_TRUE(names_a_variable("PATH", value)) << value;
}

TEST(AVariable, KeepsAnyOtherDollarAsText) {
  for (const char* value : {"$", "$HOME", "a$HOME/b", "u:$PASS/b", "$1/2", "$low/x", "$KEYS", "${KEY", "$(id)/x"})
    EXPECT_EQ(variable_pieces("KEY", value), Value(value));
}

}  // namespace
}  // namespace sortie::node
