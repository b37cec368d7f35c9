#include "engines/slurm/state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/config/json.hpp"
#include "engines/diagnosis.hpp"
#include "engines/node_results.hpp"

namespace sortie::slurm {
namespace {

struct Meaning {
  std::string_view word;
  State state;
  std::string_view reason;
};

// Source: JOB STATE CODES in squeue(1).
constexpr std::array job_states{
    Meaning{"PENDING", State::queued},
    Meaning{"EXPEDITING", State::queued, "it was requeued, ahead of all others"},
    Meaning{"REVOKED", State::queued, "another cluster of the federation has taken it"},
    Meaning{"REQUEUED", State::queued, "it is being requeued"},
    Meaning{"REQUEUE_FED", State::queued, "it is being requeued"},
    Meaning{"REQUEUE_HOLD", State::queued, "it was requeued and is held"},
    Meaning{"RESV_DEL_HOLD", State::queued, "it is held, because its reservation was deleted"},
    Meaning{"SPECIAL_EXIT", State::queued, "it was requeued and is held"},
    Meaning{"SUSPENDED", State::queued, "it is suspended"},
    Meaning{"STOPPED", State::queued, "it is suspended"},
    Meaning{"CONFIGURING", State::starting, "its nodes are booting"},
    Meaning{"RUNNING", State::running},
    Meaning{"COMPLETING", State::running},
    Meaning{"RESIZING", State::running},
    Meaning{"SIGNALING", State::running},
    Meaning{"STAGE_OUT", State::running},
    Meaning{"COMPLETED", State::succeeded},
    Meaning{"CANCELLED", State::stopped, "it was cancelled in Slurm"},
    Meaning{"TIMEOUT", State::stopped, "it reached Slurm's time limit"},
    Meaning{"DEADLINE", State::stopped, "it could not end by its deadline"},
    Meaning{"PREEMPTED", State::stopped, "it was preempted, and not requeued"},
    Meaning{"FAILED", State::failed, "its batch script failed"},
    Meaning{"OUT_OF_MEMORY", State::failed, "it ran out of memory"},
    Meaning{"NODE_FAIL", State::failed, "one of its nodes went down"},
    Meaning{"BOOT_FAIL", State::failed, "one of its nodes did not boot"},
};

// Source: JOB REASON CODES in squeue(1). Others are shown as Slurm names them.
constexpr std::array waiting_reasons{
    Meaning{"Resources", State::queued, "it waits for free nodes"},
    Meaning{"Priority", State::queued, "other jobs are ahead of it"},
    Meaning{"Dependency", State::queued, "it waits for another job"},
    Meaning{"DependencyNeverSatisfied", State::queued, "a job that it depends on has failed"},
    Meaning{"BeginTime", State::queued, "it may not start yet, as for two minutes after a requeue"},
    Meaning{"JobArrayTaskLimit", State::queued, "it waits for its turn under sweep.max_parallel"},
    Meaning{"JobHeldUser", State::queued, "it is held, until `scontrol release`"},
    Meaning{"JobHeldAdmin", State::queued, "an administrator holds it"},
    Meaning{"PartitionTimeLimit", State::queued, "it asks for more time than the partition allows: lower slurm.time"},
    Meaning{"PartitionNodeLimit", State::queued, "the partition does not allow this instance_count"},
    Meaning{"PartitionConfig", State::queued, "it asks for more than the partition has"},
};

/// Options of srun that a plugin brings, and what to do on a cluster without it.
constexpr std::array plugin_options{
    Meaning{"--container-image", State::failed,
            "the cluster has no pyxis: set slurm.container to docker or none, or to apptainer"},
    Meaning{"--auto-resume", State::failed, "only HyperPod has auto-resume: leave slurm.auto_resume out"},
};

/// The causes that attempt.sh gives for an attempt that it cut short.
constexpr std::array causes{
    Meaning{"stop", State::stopped, "stopped on request"},
    Meaning{"max-run", State::stopped, "it reached max_run"},
    Meaning{"time-limit", State::stopped,
            "it reached its time limit\n"
            "for more time, raise slurm.time and any max_run; with slurm.requeue, a max_run beyond slurm.time allows "
            "further attempts"},
    Meaning{"not-saved", State::stopped,
            "it reached its time limit, slurm.time, and was not requeued: the script saved no checkpoint on SIGTERM\n"
            "for more time, raise slurm.time; if the script resumes from SM_CHECKPOINT_DIR, set a longer max_run or "
            "save there on SIGTERM"},
    Meaning{
        "no-progress", State::stopped,
        "it reached its time limit, slurm.time, and two attempts in a row left the checkpoint folder as they found it\n"
        "for more time, raise slurm.time, or have the script save to SM_CHECKPOINT_DIR and resume from it"},
    Meaning{"too-many-attempts", State::stopped,
            "it reached its time limit, slurm.time, again after 20 requeues, and the job has no max_run\n"
            "check that the script resumes from SM_CHECKPOINT_DIR; then set max_run, and `sortie rerun --continue`"},
    Meaning{"not-requeued", State::stopped, "it reached slurm.time, and Slurm would not requeue it"},
};

const Meaning* look_up(std::span<const Meaning> table, std::string_view word) {
  const auto found = std::ranges::find(table, word, &Meaning::word);
  return found == table.end() ? nullptr : &*found;
}

std::optional<Time> time_of(std::string_view seconds) {
  constexpr std::int64_t year_10000 = 253'402'300'800;
  const auto count = parse_integer(seconds).value_or(-1);
  return count >= 0 && count < year_10000 ? std::optional(Time(Seconds(count))) : std::nullopt;
}

/// `CODE:SIGNAL`, or from an older squeue the status as waitpid gives it.
int shell_code(std::string_view text) {
  const Strings parts = split(text, ':');
  const auto first = parts.empty() ? 0 : parse_integer(parts[0]).value_or(0);
  const auto signal = (parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : first) & 0x7f;
  return static_cast<int>(signal != 0 ? 128 + signal : parts.size() > 1 ? first : (first >> 8) & 0xff);
}

std::string with_detail(std::string_view summary, std::string_view detail) {
  return std::string(trim(fmt::format("{}\n{}", summary, trim(detail))));
}

std::string why_it_waits(const std::string& word) {
  if (word == "None") return "";
  const Meaning* meaning = look_up(waiting_reasons, word);
  return meaning != nullptr ? fmt::format("{} ({})", meaning->reason, word) : word;
}

std::string with_advice(const std::string& batch_log) {
  for (const Meaning& option : plugin_options) {
    if (batch_log.contains(fmt::format("unrecognized option '{}", option.word)))
      return with_detail(option.reason, batch_log);
  }
  return batch_log;
}

Status from_results(const Traces& traces, int node_count) {
  Status status = engines::status_of_results(traces.results);
  const bool all_reported = std::cmp_equal(traces.results.size(), node_count);
  if (status.state == State::stopped) status.reason = "its nodes were signalled from outside, as by preemption";
  if (status.state == State::failed || all_reported) return status;
  // Over NFS a node's file can become visible later than the batch script's.
  if (traces.exit_code == 0)
    return {.state = status.state == State::stopped ? State::stopped : State::succeeded,
            .exit_code = 0,
            .reason = status.state == State::stopped ? status.reason : ""};
  return {
      .state = State::failed,
      .exit_code = traces.exit_code,
      .reason = with_detail(fmt::format("srun exited with code {}, and not every node left a result", traces.exit_code),
                            with_advice(traces.batch_log)),
      .outside_failure = traces.results.empty()};
}

/// The status of a job that ended before its batch script could record why.
Status ended_by_slurm(const std::optional<JobRow>& row, const Traces& traces) {
  if (traces.stop_requested) return {.state = State::stopped, .reason = "stopped on request"};
  // As after `scancel --batch --signal=TERM`, which leaves the job to end by itself.
  if (row && row->state == "FAILED" && traces.cause == "slurm")
    return {.state = State::stopped, .reason = "its batch script was signalled from outside"};
  if (row) {
    Status status = status_of(row);
    if (status.state == State::succeeded)
      return {.reason = "Slurm says that the job has completed, but its folder does not show how"};
    if (status.state != State::failed) return status;
    const std::string_view advice =
        traces.claim.empty() ? "it never reached its folder: check that the nodes share it, or set slurm.workdir" : "";
    status.reason = with_detail(with_detail(status.reason, advice), traces.batch_log);
    if (traces.claim.empty()) status.exit_code.reset();
    status.outside_failure = traces.claim.empty() || row->state == "NODE_FAIL" || row->state == "BOOT_FAIL";
    return status;
  }
  if (!traces.folder_exists) return {.reason = "Slurm no longer knows the job, and its folder on the cluster is gone"};
  if (traces.cause == "slurm")
    return {.state = State::stopped, .reason = with_detail("Slurm ended it", traces.batch_log)};
  return {.state = State::failed,
          .reason = with_detail(traces.claim.empty() ? "it left Slurm's queue without having started"
                                                     : "it left Slurm's queue before it had finished",
                                traces.batch_log)};
}

Status ended(const std::optional<JobRow>& row, const Traces& traces, int node_count) {
  if (traces.cause == "finished" && !traces.stop_requested) return from_results(traces, node_count);
  const Status of_nodes = engines::status_of_results(traces.results);
  if (traces.cause == "finished" && (traces.exit_code == 0 || of_nodes.state == State::failed))
    return from_results(traces, node_count);
  const Meaning* cause = look_up(causes, traces.cause);
  Status status = cause != nullptr ? Status{.state = cause->state, .reason = std::string(cause->reason)}
                                   : ended_by_slurm(row, traces);
  if (of_nodes.exit_code && status.state == State::stopped) status.exit_code = of_nodes.exit_code;
  return status;
}

}  // namespace

bool JobRow::has_ended() const {
  const Meaning* meaning = look_up(job_states, state);
  return meaning != nullptr && sortie::has_ended(meaning->state);
}

std::vector<JobRow> parse_job_rows(std::string_view text) {
  constexpr std::size_t folder_field = 8;
  std::vector<JobRow> rows;
  for (const auto& line : split(text, '\n')) {
    const Strings fields = split(line, '|');
    if (fields.size() <= folder_field || !parse_integer(fields[0].substr(0, fields[0].find_first_of("_+")))) continue;
    rows.push_back({.id = fields[0],
                    .state = fields[1].substr(0, fields[1].find(' ')),  // sacct: "CANCELLED by 1000"
                    .exit_code = shell_code(fields[2]),
                    .started = time_of(fields[3]),
                    .ended = time_of(fields[4]),
                    .node_count = static_cast<int>(parse_integer(fields[5]).value_or(1)),
                    .hosts = fields[6],
                    .reason = fields[7],
                    .folder = join(std::span(fields).subspan(folder_field), "|")});
  }
  return rows;
}

void Traces::add(std::string_view name, const std::string& content) {
  Strings words = split(trim(content), ' ');
  words.resize(3);
  if (name == "claim") {
    folder_exists = true;
    claim = content;
  } else if (name == "array") {
    array = content;
  } else if (name == "stop") {
    stop_requested = true;
  } else if (name == "beat") {
    is_beating = true;
  } else if (name == "progress") {
    started = time_of(words[0]);
    seconds_run = parse_integer(words[1]);
  } else if (name == "ending") {
    cause = words[0];
    exit_code = static_cast<int>(parse_integer(words[1]).value_or(1));
    ended = time_of(words[2]);
  } else if (name == "batch_log") {
    batch_log = content;
  } else if (name == "watch") {
    watch_states.push_back(config::parse_json(content).value_or(Value()));
  } else if (name == "node_log" && !results.empty()) {
    results.back().set("reason", with_detail(results.back()["reason"].text(), content));
  } else if (auto result = config::parse_json(content); result && name == "result") {
    results.push_back(std::move(*result));
  }
}

bool Traces::prove_the_end() const { return (!cause.empty() && cause != "slurm") || (stop_requested && !is_beating); }

Status status_of(const std::optional<JobRow>& row) {
  if (!row) return {.reason = "Slurm no longer knows the job"};
  const Meaning* meaning = look_up(job_states, row->state);
  if (meaning == nullptr) return {.reason = "Slurm gives its state as " + row->state};
  Status status{.state = meaning->state, .reason = std::string(meaning->reason)};
  if (row->state == "PENDING") status.reason = why_it_waits(row->reason);
  if (row->state == "CANCELLED" && row->reason.starts_with("Dependency"))
    status.reason += ", while it waited for another job";
  const bool has_run = status.state != State::queued && !row->hosts.empty() && row->hosts != "None assigned";
  if (has_run) status.started = row->started;
  if (has_ended(status.state)) status.ended = row->ended;
  if (has_ended(status.state) && has_run) status.exit_code = row->exit_code;
  if (has_run) status.details.set("hosts", row->hosts);
  return status;
}

Status status_of(const std::optional<JobRow>& row, const Traces& traces, int node_count) {
  // A job can stay COMPLETING for minutes after its end. So does one that is being requeued, which records no cause.
  const bool recorded_its_end = !traces.cause.empty() && traces.cause != "slurm";
  const bool lives = row && !row->has_ended() && !(row->state == "COMPLETING" && recorded_its_end);
  const Status of_slurm = status_of(row);
  Status status = lives ? of_slurm : ended(row, traces, node_count);
  if (lives && status.state == State::running && traces.claim.empty()) status.state = State::starting;
  if (lives && traces.stop_requested) status.reason = "stopping";
  status.details = of_slurm.details;
  for (const Value& state : traces.watch_states) engines::add_watch_state(status, state);
  if (traces.seconds_run)
    status.details.set_if_given("training_seconds", seconds_of_all_nodes(*traces.seconds_run, node_count));
  status.started = traces.started;
  if (has_ended(status.state)) status.ended = traces.ended ? traces.ended : of_slurm.ended;
  return status;
}

}  // namespace sortie::slurm
