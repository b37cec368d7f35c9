#include "engines/local/machine.hpp"

#include <gmock/gmock.h>

#include <set>

#include "engines/local/containers.hpp"

namespace sortie::local {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

TEST(Gpus, AreSplitEvenlyAndSharedOnlyWhenTooFew) {
  EXPECT_THAT(split_gpus({"0", "1", "2", "3", "4"}, 2), ElementsAre(Strings{"0", "1"}, Strings{"2", "3"}));
  EXPECT_THAT(split_gpus({"6", "7"}, 3), ElementsAre(Strings{"6"}, Strings{"7"}, Strings{"6"}));
  EXPECT_THAT(split_gpus({}, 2), ElementsAre(Strings{}, Strings{}));
}

TEST(Gpus, OfJobsThatRunAtOnceDifferUnlessThereAreTooFew) {
  const Strings four{"0", "1", "2", "3"};

  EXPECT_EQ(gpus_of_slot(four, 0, 1, 1), four);
  EXPECT_THAT(gpus_of_slot(four, 1, 2, 1), ElementsAre("2", "3"));
  EXPECT_THAT(gpus_of_slot(four, 2, 3, 1), ElementsAre("2"));
  EXPECT_THAT(gpus_of_slot(four, 5, 8, 1), ElementsAre("1"));
  EXPECT_THAT(gpus_of_slot(four, 3, 4, 2), ElementsAre("2", "3"));
  EXPECT_THAT(gpus_of_slot({}, 1, 2, 1), ElementsAre());
}

TEST(Gpus, AreNamedToEachEngineInItsOwnWay) {
  const ContainerNode node{.host = "algo-1", .gpus = {"2", "3"}, .command = {"python3"}};

  EXPECT_THAT((Containers{"docker", "i", "n"}.run_command(node)), IsSupersetOf({"--gpus", "\"device=2,3\""}));
  EXPECT_THAT((Containers{"podman", "i", "n"}.run_command(node)),
              IsSupersetOf({"nvidia.com/gpu=2", "nvidia.com/gpu=3"}));
}

TEST(APort, IsNotGivenTwiceWhileItIsReserved) {
  // Enough that two random picks would all but surely meet.
  std::vector<ReservedPort> held(500);
  std::set<int> numbers;
  for (auto& port : held) numbers.insert((port = reserve_port()).number);

  EXPECT_EQ(numbers.size(), held.size());
}

}  // namespace
}  // namespace sortie::local
