#include "runs/steering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/config/json.hpp"
#include "core/search/proposer.hpp"
#include "job/placeholders.hpp"
#include "runs/control.hpp"
#include "runs/follow.hpp"
#include "runs/job_set.hpp"
#include "runs/metrics/scanner.hpp"
#include "runs/observe.hpp"
#include "runs/stored_job.hpp"

namespace sortie::runs {

using Stage = search::Course::Stage;

/// One job's readings of its objective, as they arrive.
class Steering::Reader {
 public:
  Reader(const Run& job, const metrics::Search& search, Engines& engines)
      : objective_(search.objective.value_or(metrics::Objective())),
        scanner_(search, readings_),
        cutter_(now(), [this](const metrics::Line& line) { scanner_.read(line); }),
        follower_(job, engines, {.on_log = [this](const LogChunk& chunk) { cutter_.add(chunk); }}) {}

  /// Brings `losses` up to date. Of several nodes that print the objective, the first counts.
  void update(std::vector<double>& losses, bool is_last_time) {
    follower_.read_logs();
    if (is_last_time) cutter_.finish();
    const auto series = scanner_.so_far().series_of(objective_.metric);
    if (!series || readings_.count(*series) == counted_) return;
    counted_ = readings_.count(*series);
    std::map<int, std::pair<std::vector<double>, double>> by_node;
    readings_.for_each(*series, [&](const metrics::Reading& reading) {
      auto& [own, best] = by_node.try_emplace(reading.node, std::vector<double>(), INFINITY).first->second;
      const double loss = objective_.maximizes ? -reading.value : reading.value;
      best = std::fmin(best, loss);
      own.push_back(objective_.by_best && std::isfinite(loss) ? best : loss);
    });
    losses = std::move(by_node.begin()->second.first);
  }

 private:
  metrics::Objective objective_;
  metrics::Readings readings_;
  metrics::Scanner scanner_;
  metrics::LineCutter cutter_;
  Follower follower_;
  std::size_t counted_ = 0;
};

Steering::Steering(const Run& run, Group& group, Engines& engines)
    : run_(run), group_(group), engines_(engines), watched_(group.members.size()), courses_(group.members.size()) {}

Steering::~Steering() = default;

void Steering::read(std::size_t index, const GroupJobState& member) {
  const Status& status = member.status;
  Watched& watched = watched_[index];
  courses_[index].stage = status.state == State::succeeded ? Stage::complete
                          : status.state == State::running ? Stage::running
                                                           : Stage::other;
  if (!member.run || member.unsent || was_never_sent(status)) return;
  if (status.state != State::running && !has_ended(status.state)) return;
  try {
    if (watched.id != member.run->id) {
      watched = {.id = member.run->id};
      courses_[index].losses.clear();
      const metrics::Search search = metrics::search_for(member.run->plan()["job"]);
      watched.metric = search.objective.value_or(metrics::Objective()).metric;
      watched.reader = std::make_unique<Reader>(*member.run, search, engines_);
    }
    if (!watched.reader) return;
    const Milliseconds delay = Engines::info(member.run->backend).log_delay;
    const bool is_whole =
        has_ended(status.state) && (delay == Milliseconds() || now() >= status.ended.value_or(Time()) + delay);
    watched.reader->update(courses_[index].losses, is_whole);
    if (is_whole) watched.reader.reset();
  } catch (const Error& error) {
    // One job's damaged folder or lost log must not end the search.
    if (error.kind() == ErrorKind::interrupted || error.cause() != Cause::other) throw;
    engines_.progress().say(fmt::format("job {}: {}", index, error.what()));
    if (has_ended(status.state)) watched.reader.reset();
  }
}

void Steering::stop_early(std::size_t index, const Run& job) {
  if (std::exchange(watched_[index].is_being_stopped, true)) return;
  const History history = job.history();
  if (history.stop_requested && !history.trailing) return;
  const auto& losses = courses_[index].losses;
  if (!history.trailing) {
    job.record_trailing(fmt::format("stopped early: its {} {} at reading {}", watched_[index].metric,
                                    std::isfinite(losses.back()) ? "trailed the others" : "was not finite",
                                    losses.size()));
  }
  request_stop(job, StopMode::graceful, engines_);
}

void Steering::look(const std::vector<GroupJobState>& members) {
  if (!group_.search && !group_.stops_early) return;
  const bool needs_all = group_.stops_early || group_.search->is_adaptive;
  for (std::size_t index = 0; index < members.size(); ++index) {
    read(index, members[index]);
    if (!needs_all && has_ended(members[index].status.state) && has_result(index, members[index])) return;
  }
  if (!group_.stops_early) return;
  for (const std::size_t index : search::trailing(courses_)) stop_early(index, *members[index].run);
}

// A job that has diverged after a real value shows that the script works.
bool Steering::has_result(std::size_t index, const GroupJobState& member) const {
  const auto& losses = courses_[index].losses;
  return std::ranges::any_of(losses, [](double loss) { return std::isfinite(loss); }) &&
         (member.status.state != State::failed || !std::isfinite(losses.back()));
}

bool Steering::awaits_a_result(const std::vector<GroupJobState>& members) const {
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (has_ended(members[index].status.state) && has_result(index, members[index])) return false;
  }
  const auto is_yet_to_run = [](const GroupJobState& member) { return member.unsent || member.is_waiting(); };
  return group_.search && std::ranges::any_of(members, is_yet_to_run);
}

std::optional<std::string> Steering::why_hopeless(const std::vector<GroupJobState>& members) const {
  constexpr std::size_t enough_to_tell = 5;
  if (!awaits_a_result(members)) return std::nullopt;
  std::vector<std::size_t> in_vain;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Status& status = members[index].status;
    const bool has_had_its_turn =
        status.state == State::failed || status.state == State::succeeded || was_stopped_early(status);
    if (has_had_its_turn && !watched_[index].reader) in_vain.push_back(index);
  }
  if (in_vain.size() < enough_to_tell) return std::nullopt;
  const std::size_t first = in_vain.front();
  const Status& status = members[first].status;
  return fmt::format(
      "the search gave up, since none of its first {} jobs gave a result: job {} {}", in_vain.size(), first,
      status.state == State::failed
          ? "failed: " + status.reason
          : fmt::format("printed no finite {}; check the name, or add metric_definitions", watched_[first].metric));
}

bool Steering::set_values(Group::GroupJob& trial, const search::Point& point) {
  Value values = group_.search->values_at(point);
  for (const search::Dimension& dimension : group_.search->dimensions) {
    if (!dimension.is_open) values.erase(dimension.key);
  }
  Group::GroupJob chosen = trial;
  chosen.point = point;
  for (const Value shown = job::readable(values); const auto& entry : shown.entries()) chosen.varied.set(entry);
  for (Group::Alternative& alternative : chosen.alternatives) {
    Value stored = config::parse_json(alternative.job).value_or(Value());
    prepare::Request request = request_to_repeat(stored, run_.folder);
    request.identity = {.id = alternative.id, .name = alternative.name, .group = run_.id};
    request.origin.changes = {stored["made_of_open_keys"], values};
    const prepare::Prepared prepared = plan_job(std::move(request), engines_);
    if (has_errors(prepared.findings)) return false;
    const Value anew = stored_job(prepared, engines_);
    for (const char* key : {"job", "base_folders", "spellings", "references"}) stored.set(key, anew[key]);
    stored.erase("made_of_open_keys");
    alternative.job = config::to_json(stored);
    chosen.varied = prepare::without_removed_secrets(chosen.varied, prepared);
  }
  trial = std::move(chosen);
  return true;
}

void Steering::choose(std::size_t index, const std::vector<GroupJobState>& members) {
  std::vector<search::Trial> others;
  for (std::size_t other = 0; other < members.size(); ++other) {
    const auto& point = group_.members[other].point;
    const Status& status = members[other].status;
    const bool was_judged = status.state == State::succeeded || was_stopped_early(status);
    const bool is_own_failure =
        status.state == State::failed && !was_never_sent(status) && !status.details.contains("lacking");
    const auto loss = was_judged ? search::final_loss(courses_[other], courses_) : std::nullopt;
    // What has ended for another reason says nothing of its values.
    const bool has_verdict = loss || is_own_failure || (was_judged && !watched_[other].reader);
    if (point) others.push_back({*point, has_verdict, loss});
  }
  const search::Space& space = *group_.search;
  const auto aim = group_.stops_early ? search::Aim::clear_gain : search::Aim::any_gain;
  // Values that are right one by one may be wrong together. The drawn ones have been checked.
  if (!set_values(group_.members[index], search::propose(space.cube(), space.seed, index, others, aim)) &&
      !set_values(group_.members[index], search::draw(space.cube(), space.seed, index))) {
    throw input_error("search.cannot-go-on", fmt::format("job {} has errors that it lacked at the launch", index),
                      "`sortie check` on the job file shows what has changed");
  }
  group_.record_choice(run_, index);
}

}  // namespace sortie::runs
