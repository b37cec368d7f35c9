#include "job/node/kept_files.hpp"

#include <gmock/gmock.h>

#include <map>

#include "core/base/files.hpp"

namespace sortie::node {
namespace {

TEST(KeptFilesOfSeveralNodes, MergeUnderTheirOwnPathsAndNoDifferentOneIsLost) {
  using Texts = std::map<std::string, std::string>;
  const TemporaryFolder top;
  for (const auto& [path, text] : Texts{{"out/log.txt", "0"},
                                        {"same", "s"},
                                        {".sortie-nodes/2/out/log.txt", "2"},
                                        {".sortie-nodes/2/same", "s"},
                                        {".sortie-nodes/2/shard", "2"},
                                        {".sortie-nodes/10/shard/part", "10"}})
    write_file(top.path() / path, text);

  merge_kept_files(top.path());

  Texts merged;
  for (const auto& entry : fs::recursive_directory_iterator(top.path())) {
    if (entry.is_regular_file()) merged[entry.path().lexically_relative(top.path())] = read_file(entry);
  }
  EXPECT_EQ(merged, (Texts{{"out/log.txt", "0"},
                           {"out/log.node-2.txt", "2"},
                           {"same", "s"},
                           {"shard", "2"},
                           {"shard.node-10/part", "10"}}));
}

}  // namespace
}  // namespace sortie::node
