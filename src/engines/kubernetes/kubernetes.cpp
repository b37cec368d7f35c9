#include "engines/kubernetes/kubernetes.hpp"

#include <map>

#include "core/base/files.hpp"
#include "engines/kubernetes/checkpoints.hpp"
#include "engines/kubernetes/control.hpp"
#include "engines/kubernetes/kinds.hpp"
#include "engines/kubernetes/kubectl.hpp"
#include "engines/kubernetes/layout.hpp"
#include "engines/kubernetes/logs.hpp"
#include "engines/kubernetes/planner.hpp"
#include "engines/kubernetes/storage.hpp"
#include "engines/kubernetes/submission.hpp"
#include "engines/kubernetes/workload.hpp"
#include "job/name.hpp"

namespace sortie::kubernetes {
namespace {

class Kubernetes final : public Engine {
 public:
  explicit Kubernetes(Progress& progress) : progress_(progress) {}

  [[nodiscard]] Abilities abilities() const override { return {.kubernetes_secrets = true}; }
  [[nodiscard]] std::optional<Diagnosis> diagnose() const override { return diagnose_kubectl(); }
  [[nodiscard]] Billing billing(const Job& job) const override { return billing_of(job); }

  [[nodiscard]] std::string generate_name(const Job& job, const Facts& facts) const override {
    std::string base = lower(job.base_job_name.value_or(job::program_name(job)));
    // A Service's name starts with a letter.
    if (const auto first = base.find_first_of("abcdefghijklmnopqrstuvwxyz0123456789");
        first != std::string::npos && base[first] <= '9')
      base.insert(0, "job-");
    return job::generated_name(base, facts.now, facts.run_id, facts_of(settings_of(job).kind).longest_name);
  }

  void discover(const Job& job, Reach reach, Facts& facts, Findings& findings) override {
    discover_files(job, facts, findings);
    if (reach == Reach::offline) return;
    const Kubectl kubectl = Kubectl::pinned(settings_of(job));
    facts.engine.set("context", kubectl.context);
    facts.engine.set("namespace", kubectl.name_space);
  }

  [[nodiscard]] node::Folders folders(const Job& job, const Facts& /*facts*/) const override {
    return node::container_folders(job);
  }

  [[nodiscard]] Plan plan(const Job& job, const Facts& facts, Findings& findings) const override {
    return kubernetes::plan(job, facts, findings);
  }

  void verify(const Job& job, const Facts& /*facts*/, const Plan& plan, Findings& findings) override {
    kubernetes::verify(job, plan, findings);
  }

  void stage(const Run& /*run*/, const Job& job, const Facts& facts, const Plan& plan) override {
    require_free_name(plan);
    if (facts.earlier_checkpoints) take_over_checkpoints(facts, plan, progress_);
    upload(job, facts, plan, progress_);
  }

  std::expected<Handle, Error> submit(const Run& run, const Named<std::string>& secrets) override {
    return kubernetes::submit(run, secrets);
  }

  std::optional<Handle> find(const Run& run) override { return kubernetes::find(run); }

  std::optional<ForeignJob> adopt(const Job& job, const std::string& name) override {
    return kubernetes::adopt(job, name);
  }

  std::vector<Status> status(std::span<const SubmittedRun> runs) override {
    std::vector<Snapshot> seen = look_at(runs);
    std::vector<Status> all;
    all.reserve(runs.size());
    for (std::size_t index = 0; index < runs.size(); ++index) {
      all.push_back(settle(runs[index], seen[index], runs.size() == 1));
      just_seen_.insert_or_assign(runs[index].run.id, std::move(seen[index]));
    }
    return all;
  }

  LogPage logs(const SubmittedRun& job, const Value& cursor, std::optional<int> rank) override {
    if (!cursor["more"].boolean() && !kept_end(job.run)) refresh_logs(job, rank);
    LogPage page = read_logs(job, cursor["files"], rank);
    page.cursor = Value::map({{"files", page.cursor}, {"more", page.more}});
    return page;
  }

  void save_logs(const SubmittedRun& job) override {
    const fs::path saved = job.run.folder / "kubernetes/logs-saved";
    if (fs::exists(saved) || kept_end(job.run)) return;
    const bool had_ended = job.run.history().end.has_value();
    if (refresh_logs(job, std::nullopt).is_whole && had_ended) write_file(saved, "");
  }

  void stop(const SubmittedRun& job, StopMode mode) override { kubernetes::stop(job, mode); }

  void fetch(const SubmittedRun& job, const fs::path& into) override { fetch_results(job, into, progress_); }

  void release(const Run& run, bool checkpoints_too) override {
    const Value plan = run.plan();
    if (plan["adopted"].boolean()) return;
    const History history = run.history();
    // A launcher that was killed may have left the pod through which it filled the claim.
    if (history.sending || plan["engine"].contains("claim")) delete_objects(plan["engine"]);
    if (history.handle) remover_.remove_results(plan, checkpoints_too);
  }

  std::optional<std::string> results_at_stake(const Run& run) override {
    const Value plan = run.plan();
    return plan["adopted"].boolean() || !run.history().handle ? std::nullopt : remover_.results_at_stake(plan);
  }

  [[nodiscard]] std::optional<CheckpointPlace> checkpoints_of(const Run& run) const override {
    return recorded_checkpoints(run.plan());
  }

  /// What is written between the last look and a rotation is lost, so a log that grows quickly is read more often.
  [[nodiscard]] Milliseconds poll_interval() const override {
    return now() < flooded_ + lately ? Milliseconds(200) : Seconds(3);
  }

 private:
  static constexpr Seconds lately{10};
  static constexpr std::size_t flood_bytes = 100'000;

  /// Following asks for the status and then the logs, so one look at the pods serves both.
  Copied refresh_logs(const SubmittedRun& job, std::optional<int> rank) {
    auto known = just_seen_.extract(job.run.id);
    const bool is_fresh = known && now() < known.mapped().time + lately;
    const Copied copied = copy_logs(job, is_fresh ? known.mapped() : look_at({&job, 1}).front(), rank);
    if (copied.bytes > flood_bytes) flooded_ = now();
    return copied;
  }

  Progress& progress_;
  Remover remover_{progress_};
  std::map<std::string, Snapshot> just_seen_;
  Time flooded_;
};

}  // namespace

EngineInfo engine_info() {
  return {"kubernetes", keys,
          [](Progress& progress) -> std::unique_ptr<Engine> { return std::make_unique<Kubernetes>(progress); }};
}

}  // namespace sortie::kubernetes
