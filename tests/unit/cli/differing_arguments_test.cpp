#include "cli/differing_arguments.hpp"

#include <gmock/gmock.h>

namespace sortie::cli {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(AFlag, IsJoinedToItsValues) {
  EXPECT_THAT(options_among(Strings{"fit", "--bias", "-0.5", "--sizes", "1", "2", "depth=4", "--amp", "--lr=1", "x"}),
              ElementsAre("fit", "--bias -0.5", "--sizes 1 2", "depth=4", "--amp", "--lr=1", "x"));
}

TEST(Options, DifferOnlyAmongRunsOfOneProgramAndChangedValuesComeFirst) {
  const std::vector<CommandLine> lines{
      {"train.py", {"--seed 1", "--lr 1"}}, {"train.py", {"--amp", "--seed 1", "--lr 2"}}, {"other.py", {"--lr 3"}}};

  EXPECT_THAT(differing_options(lines), ElementsAre(ElementsAre(1), ElementsAre(2, 0), IsEmpty()));
}

}  // namespace
}  // namespace sortie::cli
