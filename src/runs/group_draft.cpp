#include "runs/group_draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/interrupt.hpp"
#include "core/config/json.hpp"
#include "job/name.hpp"
#include "job/placeholders.hpp"
#include "job/rules/finish_findings.hpp"
#include "job/secret_sources.hpp"
#include "job/sweep.hpp"
#include "runs/record/group.hpp"
#include "runs/record/store.hpp"
#include "runs/room.hpp"
#include "runs/stored_job.hpp"
#include "runs/submit.hpp"

namespace sortie::runs {
namespace {

Strings ids_of(const Value& references, Findings& findings) {
  Strings ids;
  for (const Value& reference : references.items()) {
    try {
      ids.push_back(runs::find(reference.text()).id);
    } catch (const Error& error) {
      findings.push_back(error.findings().front());
      findings.back().key = "after";
      findings.back().position = reference.position();
    }
  }
  return ids;
}

/// Which job of a sweep keeps its checkpoints where.
class CheckpointUsers {
 public:
  /// False when another job has that folder, one inside it or one around it.
  bool add(const CheckpointPlace& place, std::size_t job) {
    std::error_code unreachable;
    const fs::path path = place.store == "local" ? fs::weakly_canonical(place.path, unreachable) : fs::path(place.path);
    const std::string folder = place.store + ":" + (path / "").string();
    const auto next = jobs_.lower_bound(folder);
    const bool holds_another = next != jobs_.end() && next->second != job && next->first.starts_with(folder);
    const bool is_in_another =
        next != jobs_.begin() && std::prev(next)->second != job && folder.starts_with(std::prev(next)->first);
    jobs_.try_emplace(folder, job);
    return !holds_another && !is_in_another;
  }

 private:
  std::map<std::string, std::size_t> jobs_;
};

/// The sweep's values are set last, so an override of a key that every job sets would do nothing.
void refuse_swept_overrides(const Strings& overrides, const job::Sweep& sweep, Findings& findings) {
  for (const auto& argument : overrides) {
    const auto key = argument.substr(0, argument.find('='));
    const auto sets_it = [&](std::size_t index) { return sweep.varied(index).contains(key); };
    if (!std::ranges::all_of(std::views::iota(0UZ, sweep.size()), sets_it)) continue;
    findings.push_back({.code = "sweep.overridden",
                        .key = key,
                        .message = "the sweep sets this key for every job, so the override would do nothing",
                        .hint = "change its values under sweep, or pass sweep=null to run one job"});
  }
}

Finding shared_checkpoints(const Job& job, const CheckpointPlace& place) {
  const char* common_key = place.store == "s3" ? "checkpoint_s3_uri" : "checkpoint_local_path";
  return {.code = "sweep.shared-checkpoints",
          .key = job.document[job.backend].contains("checkpoints") ? job.backend + ".checkpoints" : common_key,
          .message = fmt::format("several jobs would keep checkpoints in {}, and resume from each other", place.path),
          .hint = "put ${job_name} in the path, or ${sweep.index} for a folder that the next such sweep resumes from"};
}

Finding turns_note() {
  return {.severity = Severity::note,
          .code = "sweep.takes-turns",
          .key = "sweep",
          .message = "the jobs take turns, so that no two share a GPU and each node has a core",
          .hint = "sweep.max_parallel runs that many at once; to give each job a GPU of its own, vary local.gpus"};
}

Finding launcher_note(const JobSet& job_set, bool takes_turns) {
  const char* key = job_set.max_parallel || takes_turns ? "sweep.max_parallel"
                    : !job_set.after.empty()            ? "after"
                    : job_set.has_max_pending           ? "max_pending"
                                                        : "fallback";
  return {.severity = Severity::note,
          .code = "campaign.needs-launcher",
          .key = key,
          .message =
              "this needs a Sortie process, which stays in the background on this machine until every job has started",
          .hint = "if it dies, jobs that were sent run on, and `sortie resume RUN` takes up the rest"};
}

}  // namespace

JobSet job_set_of(const prepare::Request& request) {
  JobSet job_set;

  const Value merged = job::merge_layers(request.origin, engine_names());
  const auto sweep = std::make_shared<const job::Sweep>(merged, job_set.findings);
  refuse_swept_overrides(request.origin.overrides, *sweep, job_set.findings);
  job_set.is_sweep = sweep->is_given();
  job_set.size = sweep->size();
  job_set.max_parallel = sweep->max_parallel();
  job_set.after = ids_of(sweep->after(), job_set.findings);
  job_set.has_max_pending = !merged["max_pending"].is_null();
  prepare::Request shared = request;
  shared.secret_files = job::secret_files(merged);
  // Held apart, so that a large job file is not copied with each request only to be replaced.
  job::Origin base = std::exchange(shared.origin, {});
  if (job_set.is_sweep) base = job::without_axes(std::move(base));
  job_set.member = [sweep, shared, base = std::move(base)](std::size_t index) {
    JobSet::GroupJob member{.varied = sweep->varied(index)};
    for (auto& origin : sweep->choices(base, index)) {
      member.choices.push_back(shared);
      member.choices.back().origin = std::move(origin);
    }
    return member;
  };
  Strings allow = request.allow;
  allow.append_range(merged["allow"].is_text() ? Strings{merged["allow"].text()} : merged["allow"].texts());
  job_set.findings = rules::finish_findings(std::move(job_set.findings), merged, allow);
  return job_set;
}

prepare::Draft GroupDraft::draft_of(prepare::Request request, std::size_t choices, std::size_t place) {
  // A choice that is given up may have run, so each has a part of its own.
  request.sharers_of_cap = job_set_.size * choices;
  throw_if_interrupted();
  if (place < identities_.size()) request.identity = identities_[place];
  return {request, engines_};
}

GroupDraft::GroupDraft(JobSet job_set, Engines& engines, const Visitor& visit)
    : job_set_(std::move(job_set)), engines_(engines), findings_(job_set_.findings) {
  std::set<std::array<std::string, 3>> seen;
  std::set<std::pair<std::string, std::string>> names;
  CheckpointUsers checkpoint_users;
  Room room;
  bool must_take_turns = false;
  bool needs_launcher = job_set_.max_parallel || !job_set_.after.empty() || job_set_.has_max_pending;
  for (std::size_t index = 0; index < job_set_.size; ++index) {
    const auto choices = job_set_.member(index).choices;
    needs_launcher = needs_launcher || choices.size() > 1;
    for (std::size_t choice = 0; choice < choices.size(); ++choice) {
      prepare::Draft draft = draft_of(choices[choice], choices.size(), identities_.size());
      const auto is_new_name = [&] { return names.emplace(draft.job().backend, draft.plan().name).second; };
      bool is_unique = is_new_name();
      // Among thousands, two generated names may meet.
      if (!is_unique && !draft.job().job_name) {
        draft = draft_of(choices[choice], choices.size(), identities_.size());
        is_unique = is_new_name();
      }
      identities_.push_back({.id = draft.facts().run_id, .name = draft.facts().job_name});
      visit(index, choice, draft);
      Findings found = draft.findings();
      if (!is_unique) {
        found.push_back({.code = "sweep.same-name",
                         .key = "job_name",
                         .message = "several jobs would be named " + draft.plan().name,
                         .hint = "put ${sweep.index} in the name",
                         .position = draft.job().document["job_name"].position()});
      }
      const auto& place = draft.plan().checkpoints;
      if (place && !checkpoint_users.add(*place, index))
        found.append_range(
            rules::finish_findings({shared_checkpoints(draft.job(), *place)}, draft.job().document, draft.allowed()));
      if (choice == 0 && !room.take_if_free(draft.plan().demand)) must_take_turns = true;
      for (Finding& finding : found) {
        if (!seen.insert({finding.code, finding.key, finding.message}).second) continue;
        if (choice > 0) finding.message += fmt::format(" (in fallback {})", choice);
        if (index > 0) finding.message += fmt::format(" (first in job {})", index);
        findings_.push_back(std::move(finding));
      }
    }
  }
  if (must_take_turns && !job_set_.max_parallel) findings_.push_back(turns_note());
  if (needs_launcher || must_take_turns) findings_.push_back(launcher_note(job_set_, must_take_turns));
}

NewRun GroupDraft::record() {
  const std::string id = new_id();
  Run run{.folder = folder_for(id), .id = id, .created = now(), .is_group = true};
  Group group{.is_sweep = job_set_.is_sweep, .max_parallel = job_set_.max_parallel, .after = job_set_.after};
  RunBuilder builder(run.folder);
  std::size_t place = 0;
  int most_nodes = 0;
  std::set<std::string> limits;
  for (std::size_t index = 0; index < job_set_.size; ++index) {
    auto member = job_set_.member(index);
    auto& choices = group.members.emplace_back(job::readable(member.varied)).choices;
    for (auto& request : member.choices) {
      prepare::Draft draft = draft_of(std::move(request), member.choices.size(), place++);
      for (auto& secret : draft.has_more_to_pin() ? make_ready(draft) : draft.read_secrets()) {
        if (!std::ranges::contains(secrets_, secret)) secrets_.push_back(std::move(secret));
      }
      if (has_errors(draft.findings())) throw Error(ErrorKind::input, draft.findings());
      draft.expansion().conceal(group.members.back().varied);
      store_code(draft, builder.folder(), engines_.progress());
      choices.push_back({draft.facts().run_id, draft.facts().job_name, draft.job().backend,
                         job::max_pending(draft.job()), config::to_json(stored_job(draft)), draft.plan().demand});
      if (const auto limit = draft.imposed_limit(); limit && limits.insert(*limit).second)
        engines_.progress().say(*limit);
      most_nodes = std::max(most_nodes, draft.plan().node.count);
      if (!run.backend.empty()) continue;
      run.backend = draft.job().backend;
      run.project = draft.project();
      const auto base = draft.job().base_job_name.value_or(job::program_name(draft.job()));
      run.name = job_set_.is_sweep ? job::generated_name(base + "-sweep", run.created, id, job::longest_name)
                                   : draft.plan().name;
    }
  }
  group.write(builder.folder());
  const Value plan =
      Value::map({{"schema", 1}, {"sweep", job_set_.is_sweep}, {"node", Value::map({{"count", most_nodes}})}});
  return std::move(builder).finish(run, Value::map(), plan, Value::map());
}

}  // namespace sortie::runs
