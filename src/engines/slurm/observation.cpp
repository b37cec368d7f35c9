#include <fmt/format.h>

#include <algorithm>

#include "engines/log_files.hpp"
#include "engines/slurm/internal.hpp"
#include "engines/slurm/state.hpp"

namespace sortie::slurm {
namespace {

struct Snapshot {
  JobHandle handle;
  std::string id;  ///< the job that Slurm was asked about
  std::optional<JobRow> row;
  Traces traces;
};

/// Slurm reuses job ids, so ignore a row that names another folder. Accounting's rows may name none yet.
void match_rows(std::span<Snapshot* const> snapshots, const std::vector<JobRow>& rows) {
  std::multimap<std::string_view, const JobRow*> by_id;
  for (const JobRow& row : rows) by_id.emplace(row.id, &row);
  for (Snapshot* seen : snapshots) {
    const std::string& folder = seen->handle.site.folder.native();
    for (auto [found, end] = by_id.equal_range(seen->id); found != end; ++found) {
      if (folder.empty() || found->second->folder.empty() || found->second->folder == folder)
        seen->row = *found->second;
    }
  }
}

void ask_accounting(std::span<Snapshot* const> snapshots, Login& login) {
  std::vector<Snapshot*> open;
  Strings ids;
  for (Snapshot* seen : snapshots) {
    if (seen->row || (!seen->traces.cause.empty() && seen->traces.cause != "slurm")) continue;
    open.push_back(seen);
    ids.push_back(seen->id);
  }
  if (open.empty()) return;
  auto rows = parse_job_rows(login.ask({{"recall", join(ids, ",")}}).record("jobs"));
  // Accounting may lag, or may have missed a job's end for good.
  std::erase_if(rows, [](const JobRow& row) { return !row.has_ended(); });
  match_rows(open, rows);
}

void look(std::span<Snapshot* const> snapshots, Login& login) {
  Call call{{"look"}};
  for (const Snapshot* seen : snapshots) call.words.append_range(Strings{seen->handle.site.folder, seen->handle.id});
  const Answer answer = login.ask(call);
  std::size_t count = 0;
  for (const auto& [name, content] : answer.records) {
    if (name == "run" && count < snapshots.size()) {
      snapshots[count++]->id = content;
    } else if (count > 0) {
      snapshots[count - 1]->traces.add(name, content);
    }
  }
  match_rows(snapshots, parse_job_rows(answer.record("jobs")));
  ask_accounting(snapshots, login);
}

Status conclude(const Snapshot& seen) {
  const std::string& claim = seen.traces.claim;
  // A second submission of the run claimed the folder while we asked Slurm about the first.
  if (!claim.empty() && claim != seen.id) return {.state = State::starting};
  const bool is_foreign = seen.handle.site.folder.empty();
  Status status = is_foreign ? status_of(seen.row) : status_of(seen.row, seen.traces, seen.handle.nodes);
  status.details.set("job_id", seen.id);
  return status;
}

struct LogFile {
  int rank = 0;
  std::string path;
};

/// The run's log files, by their names in a cursor.
std::map<std::string, LogFile> log_files(const JobHandle& handle, std::optional<int> rank) {
  if (handle.log) return {{"all", {0, *handle.log}}};
  std::map<std::string, LogFile> files;
  for (int node = 0; node < handle.nodes; ++node) {
    for (const std::string_view ending : {"log", "err"}) {
      if ((rank && node != *rank) || (ending == "err" && !handle.split_stderr)) continue;
      const auto name = fmt::format("node-{}.{}", node, ending);
      files[name] = {node, handle.site.folder / "logs" / name};
    }
  }
  return files;
}

}  // namespace

std::vector<Status> statuses_of(std::span<const RunRef> runs, Logins& logins) {
  constexpr std::size_t most_at_once = 5000;  // their ids are one argument
  std::vector<Snapshot> snapshots(runs.size());
  std::map<std::optional<std::string>, std::vector<Snapshot*>> by_host;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    snapshots[index].handle = from_stored<JobHandle>(runs[index].handle);
    by_host[snapshots[index].handle.site.host].push_back(&snapshots[index]);
  }
  std::vector<Status> statuses(runs.size());
  for (const auto& [host, group] : by_host) {
    std::optional<std::string> trouble;
    try {
      for (std::size_t first = 0; first < group.size(); first += most_at_once) {
        look(std::span(group).subspan(first, std::min(most_at_once, group.size() - first)), logins.at(host));
      }
    } catch (const Error& error) {
      // One cluster that is out of reach must not hide the others' runs.
      if (by_host.size() == 1 || error.kind() == ErrorKind::interrupted) throw;
      trouble = error.what();
    }
    for (const Snapshot* seen : group)
      statuses[static_cast<std::size_t>(seen - snapshots.data())] =
          trouble ? Status{.reason = *trouble} : conclude(*seen);
  }
  return statuses;
}

LogPage read_logs(const JobHandle& handle, const Value& cursor, std::optional<int> rank, Logins& logins) {
  constexpr std::size_t page_bytes = 4 << 20;
  const auto files = log_files(handle, rank);
  const std::size_t share = std::max<std::size_t>(4096, page_bytes / std::max<std::size_t>(1, files.size()));
  const std::string ending(engines::clock_ending);
  Call call{{"read"}};
  const auto ask_for = [&](const std::string& name, const std::string& path, std::size_t limit) {
    call.words.append_range(Strings{name, path, std::to_string(cursor[name].integer()), std::to_string(limit)});
  };
  for (const auto& [name, file] : files) {
    ask_for(name, file.path, share);
    if (!handle.log) ask_for(name + ending, file.path + ending, engines::clock_share(share));
  }
  std::map<std::string, std::string> pieces;
  for (auto& [name, bytes] : logins.at(handle.site.host).ask(call).records) pieces[name] = std::move(bytes);
  LogPage page{.cursor = cursor};
  for (const auto& [name, file] : files) {
    // Name the node by its rank: the machine's name changes from one attempt to the next.
    LogChunk chunk{.rank = file.rank,
                   .host = fmt::format("node-{}", file.rank),
                   .bytes = std::move(pieces[name]),
                   .is_error_stream = name.ends_with(".err")};
    engines::add_to_page(page, name, std::move(chunk), pieces[name + ending], share);
  }
  return page;
}

}  // namespace sortie::slurm
