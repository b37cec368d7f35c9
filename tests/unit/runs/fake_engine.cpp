#include "runs/fake_engine.hpp"

#include "core/config/json.hpp"
#include "runs/job_set.hpp"
#include "runs/record/store.hpp"
#include "runs/scheduler.hpp"
#include "runs/stored_job.hpp"
#include "runs/submit.hpp"

namespace sortie::runs {
namespace {

Cluster* cluster_in_use = nullptr;

class FakeEngine final : public Engine {
 public:
  explicit FakeEngine(Progress& /*progress*/) {}

  void gather(const Job& job, Reach /*reach*/, Facts& facts, Findings& /*findings*/) override {
    facts.folders = node::container_folders(job);
  }

  [[nodiscard]] Plan plan(const Job& job, const Facts& facts, Findings& /*findings*/) const override {
    return {.name = facts.job_name,
            .node = node::node_spec(job, facts.code, {.job_name = facts.job_name, .folders = facts.folders})};
  }

  void verify(const Job& /*job*/, const Facts& /*facts*/, const Plan& /*plan*/, Findings& /*findings*/) override {}
  void stage(const RunRef& /*run*/, const Job& /*job*/, const Facts& /*facts*/, const Plan& /*plan*/) override {}

  // Unlike a real engine it starts a job again when asked to, so that a test sees it in `starts`.
  std::expected<Handle, Error> submit(const RunRef& run, const Named<std::string>& /*secrets*/) override {
    const std::scoped_lock lock(cluster_.mutex);
    cluster_.sendings.push_back(run.name);
    const Reply reply = cluster_.replies.empty() ? Reply() : cluster_.replies.front();
    if (!cluster_.replies.empty()) cluster_.replies.pop_front();
    if (reply.arrives) {
      cluster_.starts.push_back(run.name);
      cluster_.jobs.try_emplace(run.name);
    }
    if (reply.is_refusal) return std::unexpected(*reply.error);
    if (reply.error) throw Error(*reply.error);
    return Handle(run.name);
  }

  std::optional<FoundJob> find(const JobQuery& query) override {
    const std::scoped_lock lock(cluster_.mutex);
    const std::string& name = std::get<UnconfirmedRun>(query).run.name;
    return cluster_.jobs.contains(name) ? std::optional(FoundJob{name}) : std::nullopt;
  }

  std::vector<Status> status(std::span<const RunRef> runs) override {
    ++cluster_.status_calls;
    if (cluster_.status_error) throw Error(*cluster_.status_error);
    std::vector<Status> statuses;
    for (const RunRef& run : runs) statuses.push_back(job_of(run).status);
    return statuses;
  }

  LogPage logs(const RunRef& run, const LogQuery& query) override {
    const auto& log = job_of(run).log;
    const auto next = static_cast<std::size_t>(query.cursor.integer());
    if (next == log.size() || log[next].first > now()) return {.cursor = next};
    return {.chunks = {{.bytes = log[next].second}}, .cursor = next + 1, .more = true};
  }

  void stop(const RunRef& run, StopMode mode) override { job_of(run).stopped = mode; }
  void fetch(const RunRef& run, const fs::path& into) override { write_file(into / "model/name", run.name); }
  void fetch_checkpoints(const RunRef& run, const fs::path& into) override { write_file(into / "last", run.name); }

  Outputs outputs(const RunRef& run, Reach /*reach*/) override {
    if (run.handle.is_null()) return {};
    return {.checkpoints = job_of(run).checkpoints,
            .keeps_results = cluster_.keeps_results,
            .at_stake = job_of(run).results};
  }

  void release(const RunRef& run, bool /*checkpoints_too*/) override {
    const std::scoped_lock lock(cluster_.mutex);
    if (cluster_.release_error) throw Error(*cluster_.release_error);
    cluster_.released.push_back(run.name);
  }

 private:
  Cluster::Job& job_of(const RunRef& run) { return cluster_.jobs.at(run.handle.text()); }

  Cluster& cluster_ = *cluster_in_use;
};

/// A job.json.
Value stored_job_named(const std::string& name, const Value& keys) {
  Value job = Value::map({{"backend", "fake"}, {"command", Strings{"train"}}, {"job_name", name}});
  for (const auto& entry : keys.entries()) job.set(entry);
  return Value::map({{"job", job}, {"base_folders", Value::map({{"", runs_folder().parent_path().string()}})}});
}

}  // namespace

Error failure(Cause cause) { return outside_error(cause, "fake.failed", "the fake engine failed"); }

WithFakeEngine::WithFakeEngine() { cluster_in_use = &cluster; }

Run WithFakeEngine::submit_job(const std::string& name, const Value& keys) {
  prepare::Prepared prepared = plan_job(request_to_repeat(stored_job_named(name, keys), home.path()), engines);
  prepare::make_ready(prepared, engines);
  return submit(prepared, engines);
}

Run WithFakeEngine::record_group(const std::vector<Strings>& jobs, Group group, const Group::Alternative& each) {
  group.is_sweep = jobs.size() > 1;
  for (const Strings& names : jobs) {
    auto& alternatives = group.members.emplace_back().alternatives;
    for (const auto& name : names) {
      alternatives.push_back(
          {new_id(), name, "fake", each.max_pending, config::to_json(stored_job_named(name, {})), each.demand});
    }
  }
  const std::string id = new_id();
  const sortie::Run run{
      .folder = folder_for(id), .id = id, .name = "group", .backend = "fake", .created = now(), .is_group = true};
  RunBuilder builder(run.folder);
  group.write(builder.folder());
  const Value plan = Value::map({{"sweep", group.is_sweep}, {"node", Value::map({{"count", 1}})}});
  return std::move(builder).finish(run, Value::map(), plan, Value::map()).run;
}

bool WithFakeEngine::advance(const sortie::Run& group) { return Scheduler(group, engines, {}).advance(); }

}  // namespace sortie::runs

// The linker takes this in place of the list of real engines.
const std::vector<sortie::EngineInfo>& sortie::engine_infos() {
  static const std::vector<EngineInfo> infos{{.name = "fake",
                                              .keys = [] { return std::vector<job::KeyGroup>(); },
                                              .make = make_engine<runs::FakeEngine>,
                                              .log_delay = Seconds(5)}};
  return infos;
}
