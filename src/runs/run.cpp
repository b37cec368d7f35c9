#include "runs/run.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "config/json.hpp"

namespace sortie {
namespace {

constexpr std::string_view events_file = "events.jsonl";
constexpr std::string_view launcher_lock = "launcher.lock";

Value read_record(const fs::path& file) {
  auto value = read_file_if_present(file).and_then([](const std::string& text) { return config::parse_json(text); });
  if (value && value->is_map()) return std::move(*value);
  throw outside_error("run.damaged", fmt::format("{} is missing or damaged", file.string()),
                      "other runs are not affected; remove the folder if you no longer need it");
}

void write_record(const fs::path& file, const Value& value) {
  write_file(file, config::to_json(value, config::JsonStyle::pretty) + "\n");
}

fs::path made_parent_of(const fs::path& folder) {
  make_folders(folder.parent_path());
  return folder.parent_path();
}

void append_event(const Run& run, std::string_view name, Value data = {}) {
  Value event = Value::map({{"time", seconds_since_1970(now())}, {"event", name}});
  event.set_if_given("data", std::move(data));
  // NFS does not append atomically, so writers take turns.
  const FileLock turn = FileLock::acquire(run.folder / "events.lock");
  const fs::path path = run.folder / events_file;
  Descriptor file = Descriptor::open(path, O_WRONLY | O_CREAT | O_APPEND);
  const auto size = fs::file_size(path);
  const bool torn = size > 0 && read_range(path, size - 1, 1) != "\n";
  file.write((torn ? "\n" : "") + config::to_json(event) + "\n");
  if (::fdatasync(file.number()) != 0 && errno != EINVAL) throw system_error("write", path.native());
  file.close();
}

}  // namespace

Run Run::open(const fs::path& folder) {
  const Value record = read_record(folder / "run.json");
  if (record["format"].integer() > format) {
    throw outside_error("run.newer-format",
                        fmt::format("{} has format {}, and this Sortie reads up to {}", folder.string(),
                                    record["format"].integer(), format),
                        "open it with the newer Sortie that wrote it");
  }
  if (!record["format"].is_integer() || !record["backend"].is_text()) {
    throw outside_error("run.damaged", fmt::format("{} is not a run's record", (folder / "run.json").string()));
  }
  return {.folder = folder,
          .id = record["id"].text(),
          .name = record["name"].text(),
          .backend = record["backend"].text(),
          .created = time_from_seconds(record["created"].number()),
          .is_campaign = record["is_campaign"].boolean(),
          .campaign = record["campaign"].text()};
}

Value Run::plan() const { return read_record(folder / "plan.json"); }

Value Run::job() const { return read_record(folder / "job.json"); }

History Run::history() const {
  History history;
  for (const auto& line : split(read_file_if_present(folder / events_file).value_or(""), '\n')) {
    // A line that a crash has torn is no event.
    const Value event = config::parse_json(line).value_or(Value());
    const std::string& kind = event["event"].text();
    if (kind == "sending") history.sending = true;
    if (kind == "submitted") history.handle = event["data"];
    if (kind == "submitted") history.submitted = time_from_seconds(event["time"].number());
    if (kind == "given-up") history.given_up = true;
    if (kind == "abandoned") history.abandoned = event["data"].text();
    if (kind == "stop-requested") history.stop_requested = true;
    if (kind == "ended" && !history.end) history.end = status_from(event["data"]);
  }
  return history;
}

void Run::record_sending() const { append_event(*this, "sending"); }
void Run::record_submitted(const Value& handle) const { append_event(*this, "submitted", handle); }
void Run::record_stop_requested() const { append_event(*this, "stop-requested"); }
void Run::record_given_up() const { append_event(*this, "given-up"); }
void Run::record_abandoned(const std::string& reason) const { append_event(*this, "abandoned", reason); }
void Run::record_end(const Status& status) const { append_event(*this, "ended", to_value(status)); }

bool Run::has_launcher() const { return FileLock::is_held(folder / launcher_lock); }

std::optional<FileLock> Run::try_become_launcher() const { return FileLock::try_acquire(folder / launcher_lock); }

RunBuilder::RunBuilder(const fs::path& run_folder) : draft_(made_parent_of(run_folder)) {}

NewRun RunBuilder::finish(const Run& run, const Value& job, const Value& plan, const std::optional<Value>& handle) && {
  FileLock launcher = FileLock::acquire(folder() / launcher_lock);
  write_record(folder() / "job.json", job);
  write_record(folder() / "plan.json", plan);
  Value record = Value::map({{"format", Run::format},
                             {"id", run.id},
                             {"name", run.name},
                             {"backend", run.backend},
                             {"created", seconds_since_1970(run.created)}});
  if (run.is_campaign) record.set("is_campaign", true);
  if (!run.campaign.empty()) record.set("campaign", run.campaign);
  write_record(folder() / "run.json", record);
  if (handle) Run{.folder = folder()}.record_submitted(*handle);
  if (::rename(folder().c_str(), run.folder.c_str()) != 0) throw system_error("create the folder", run.folder.native());
  return {run, std::move(launcher)};
}

}  // namespace sortie
