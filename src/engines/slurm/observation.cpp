#include <fmt/format.h>

#include <algorithm>

#include "engines/slurm/internal.hpp"
#include "engines/slurm/state.hpp"
#include "engines/usage.hpp"

namespace sortie::slurm {
namespace {

struct Snapshot {
  JobHandle handle;
  std::string id;  ///< the job that Slurm was asked about
  std::optional<JobRow> row;
  Traces traces;
  bool is_out_of_sight = false;  ///< its folder is on a disk of another cluster

  [[nodiscard]] bool is_task() const { return id.contains('_'); }
};

/// Slurm reuses job ids, so ignore a row that names another folder. Accounting's rows may name none yet.
void match_rows(std::span<Snapshot* const> snapshots, const std::vector<JobRow>& rows) {
  std::multimap<std::string_view, const JobRow*> by_id;
  for (const JobRow& row : rows) by_id.emplace(row.id, &row);
  for (Snapshot* seen : snapshots) {
    // One that Sortie did not start is asked about alone, and may have been named by another of its ids.
    if (seen->handle.site.folder.empty() && !rows.empty()) seen->row = rows.back();
    const std::string& folder = seen->is_task() ? seen->traces.array : seen->handle.site.folder.native();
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
  auto rows = parse_job_rows(
      login.ask({.words = {"recall", join(ids, ",")}, .cluster = open.front()->handle.cluster}).record("jobs"));
  // Accounting may lag, or may have missed a job's end for good.
  std::erase_if(rows, [](const JobRow& row) { return !row.has_ended(); });
  match_rows(open, rows);
}

void look(std::span<Snapshot* const> snapshots, Login& login) {
  const JobHandle& first = snapshots.front()->handle;
  Call call{.words = {"look", first.user}, .cluster = first.cluster};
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
  for (Snapshot* seen : snapshots) {
    const std::string& origin = seen->handle.sent_from;
    seen->is_out_of_sight = !seen->traces.folder_exists && !origin.empty() && origin != login.cluster();
  }
}

Status conclude(const Snapshot& seen) {
  const std::string& claim = seen.traces.claim;
  // A second submission of the run claimed the folder while we asked Slurm about the first.
  if (!claim.empty() && claim != seen.id) return {.state = State::starting};
  const bool is_foreign = seen.handle.site.folder.empty();
  Status status =
      is_foreign || seen.is_out_of_sight ? status_of(seen.row) : status_of(seen.row, seen.traces, seen.handle.nodes);
  // Slurm keeps no record of a task that is cancelled while it waits in its array.
  if (seen.is_task() && !seen.row && claim.empty() && status.state == State::failed && seen.traces.batch_log.empty())
    status = {.state = State::stopped, .reason = "it left its array without having started, as after scancel"};
  if (seen.is_out_of_sight && (!seen.row || has_ended(status.state))) {
    status = {.reason = fmt::format("only its folder shows how it ended, and that cannot be seen from here\n"
                                    "ask on a login node of {}",
                                    seen.handle.sent_from)};
  }
  // A record that names no cluster may be that of a job in another one's queue.
  const bool may_be_elsewhere = seen.handle.cluster.empty() && !seen.handle.site.host && !seen.row;
  if (may_be_elsewhere && has_ended(status.state) && !seen.traces.prove_the_end()) {
    status = {.reason = fmt::format(
                  "this cluster does not know the job, and the run does not name its own\n{}",
                  seen.traces.is_beating
                      ? "it ran a moment ago: ask, or stop it, on the cluster that it was sent to"
                      : "ask on the cluster that it was sent to; if that is this one, `sortie stop` closes the run")};
  }
  if (has_ended(status.state)) status.usage = engines::usage_of(seen.traces.results);
  status.details.set("job_id", seen.id);
  if (!seen.handle.cluster.empty()) status.details.set("cluster", seen.handle.cluster);
  return status;
}

/// The jobs that one squeue can list. One that Sortie did not start may be anyone's, or a task of an array, and is
/// asked about alone.
struct Question {
  std::optional<std::string> host;
  std::string cluster;
  std::string user;
  std::string foreign_id;

  auto operator<=>(const Question&) const = default;
};

}  // namespace

std::vector<Status> statuses_of(std::span<const RunRef> runs, Logins& logins) {
  constexpr std::size_t most_at_once = 5000;  // their ids are one argument
  std::vector<Snapshot> snapshots(runs.size());
  std::map<Question, std::vector<Snapshot*>> questions;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const JobHandle& handle = snapshots[index].handle = from_stored<JobHandle>(runs[index].handle);
    const std::string foreign_id = handle.site.folder.empty() ? handle.id : "";
    questions[{handle.site.host, handle.cluster, handle.user, foreign_id}].push_back(&snapshots[index]);
  }
  std::vector<Status> statuses(runs.size());
  for (const auto& [question, group] : questions) {
    std::optional<std::string> trouble;
    try {
      for (std::size_t first = 0; first < group.size(); first += most_at_once) {
        look(std::span(group).subspan(first, std::min(most_at_once, group.size() - first)), logins.at(question.host));
      }
    } catch (const Error& error) {
      // One cluster that is out of reach must not hide the others' runs.
      if ((questions.size() == 1 && error.code() != "slurm.elsewhere") || error.kind() == ErrorKind::interrupted) throw;
      trouble = error.what();
    }
    for (const Snapshot* seen : group)
      statuses[static_cast<std::size_t>(seen - snapshots.data())] =
          trouble ? Status{.reason = *trouble} : conclude(*seen);
  }
  return statuses;
}

}  // namespace sortie::slurm
