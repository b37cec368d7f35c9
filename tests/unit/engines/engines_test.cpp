#include <gmock/gmock.h>

#include "core/config/json.hpp"
#include "engines/log_files.hpp"
#include "engines/placement.hpp"
#include "engines/stored.hpp"

namespace sortie::engines {
namespace {

struct Example {
  std::optional<fs::path> folder;
  Seconds limit{};
  Named<std::string> links;
  std::string note;

  void fields(this auto& self, const auto& field) {
    field("folder", self.folder);
    field("max_run", self.limit);
    field("links", self.links);
    field("note", self.note, unless_default);
  }
};

TEST(Stored, WritesEveryFieldButADefaultThatMayBeLeftOut) {
  EXPECT_EQ(config::to_json(to_stored(Example())), R"({"folder":null,"max_run":0,"links":{}})");
}

TEST(Stored, ReadsBackWhatItWrote) {
  const Value value = config::parse_json(R"({"folder":"/a","max_run":60,"links":{"b":"c"},"note":"d"})").value();

  EXPECT_EQ(from_stored<Example>(value).limit, Seconds(60));
  EXPECT_EQ(to_stored(from_stored<Example>(value)), value);
}

TEST(Stored, ReadsWhatIsMissingOrOfAnotherKindAsEmpty) {
  EXPECT_EQ(to_stored(from_stored<Example>(Value::map({{"max_run", "soon"}, {"links", 3}}))), to_stored(Example()));
}

TEST(LogFiles, GiveEachByteOnceWithItsTimeDespiteATornClockLine) {
  const TemporaryFolder folder;
  write_file(folder.path() / "a.log", "one\n");
  const LogPage first = read_log_files(folder.path(), {"a", "b"}, {}, std::nullopt);
  write_file(folder.path() / "a.log", "one\ntwo\n");
  write_file(folder.path() / "a.log.times", "4 100.000\n6 1x\n8 200.000\n");

  const LogPage second = read_log_files(folder.path(), {"a", "b"}, first.cursor, std::nullopt);

  EXPECT_EQ(first.chunks.at(0).bytes, "one\n");
  EXPECT_EQ(second.chunks.at(0).bytes, "two\n");
  EXPECT_THAT(second.chunks.at(0).stamps, testing::ElementsAre(testing::FieldsAre(4U, time_from_seconds(200))));
  EXPECT_TRUE(read_log_files(folder.path(), {"a", "b"}, second.cursor, std::nullopt).chunks.empty());
}

TEST(Mounts, QuoteAPathThatHoldsAComma) {
  const Mount mount = parse_mount("a,b:/data:ro", [](const std::string& path) { return "/home/" + path; });

  EXPECT_EQ(mount_options(mount).at(1), R"(type=bind,"source=/home/a,b",target=/data,readonly)");
}

TEST(Status, SurvivesBeingRecorded) {
  const Status read = status_from(to_value({.state = State::failed, .exit_code = 0, .outside_failure = true}));

  EXPECT_EQ(read.state, State::failed);
  EXPECT_EQ(read.exit_code, 0);
  EXPECT_TRUE(read.outside_failure);
  EXPECT_EQ(status_from(Value::map({{"state", "of a later release"}})).state, State::unknown);
}

}  // namespace
}  // namespace sortie::engines
