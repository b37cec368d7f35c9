#include "runs/score.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/interrupt.hpp"
#include "core/config/json.hpp"
#include "core/config/scalar.hpp"
#include "runs/metrics/curve.hpp"
#include "runs/observe.hpp"
#include "runs/record/store.hpp"

namespace sortie::runs {
namespace {

constexpr std::string_view score_file = "score.json";

bool has_logs_here(std::string_view backend) { return backend == "local"; }

/// As score.json has it: an empty map where the log has no score.
Value score_record(const metrics::Search& search, const metrics::Measurements& found,
                   const metrics::Readings& readings) {
  const auto objective = search.objective.or_else([&] { return metrics::likely_objective(found.names()); });
  const auto series = objective ? found.series_of(objective->metric) : std::nullopt;
  const auto curves = series ? metrics::curves_by_node(readings, *series, 2) : std::vector<metrics::Curve>();
  const auto last = curves.empty() ? std::nullopt : curves.front().last();
  if (!last) return Value::map();
  return Value::map({{"metric", objective->metric}, {"maximize", objective->maximizes}, {"value", *last}});
}

std::optional<Score> score_in(const Value& record) {
  if (!record["metric"].is_text()) return std::nullopt;
  const Value& value = record["value"];  // .nan and .inf are texts
  return Score{{record["metric"].text(), record["maximize"].boolean()},
               (value.is_text() ? config::yaml_scalar(value.text()) : value).number()};
}

/// Not synced, since a torn file reads as none and is written again.
void write_score(const Run& job, const Value& record) {
  if (config::read_json_file(job.folder / score_file) == record) return;
  record_if_possible([&] {
    Descriptor::open(job.folder / score_file, O_WRONLY | O_CREAT | O_TRUNC).write(config::to_json(record) + "\n");
  });
}

/// The end of each stream of the first node's log. Empty where too much would have to be downloaded to get there.
std::map<bool, LogChunk> end_of_log(const Run& job, const RunRef& sent, Engines& engines) {
  constexpr std::size_t lines = 5000;
  // A progress bar can make one line of a whole training.
  constexpr std::size_t most_kept = 4 << 20;
  constexpr std::size_t most_downloaded = 16 << 20;
  std::map<bool, LogChunk> ends;
  std::size_t bytes = 0;
  for (LogPage page{.more = true}; page.more;) {
    if (bytes > most_downloaded && !has_logs_here(job.backend)) return {};
    throw_if_interrupted();
    page = engines.get(job.backend).logs(sent, {.cursor = page.cursor, .rank = 0, .tail = lines});
    for (const LogChunk& chunk : page.chunks) {
      ends[chunk.is_error_stream].is_error_stream = chunk.is_error_stream;
      std::string& end = ends[chunk.is_error_stream].bytes += chunk.bytes;
      if (end.size() > most_kept) end.erase(0, end.find_first_of("\r\n", end.size() - most_kept));
      bytes += chunk.bytes.size();
    }
  }
  return ends;
}

Value read_score(const Run& job, bool is_final, Engines& engines) {
  const auto sent = as_submitted(job);
  const Value keys = job.plan()["job"];
  if (!sent || (keys["logs"] == Value(false) && !has_logs_here(job.backend))) return Value::map();
  const metrics::Search search = metrics::search_for(keys);
  metrics::Readings readings;
  metrics::Scanner scanner(search, readings);
  metrics::LineCutter cutter(now(), [&](const metrics::Line& line) { scanner.read(line); });
  for (const auto& [stream, end] : end_of_log(job, *sent, engines)) cutter.add(end);
  if (is_final) cutter.finish();
  Value record = score_record(search, std::move(scanner).finish(), readings);
  if (is_final) write_score(job, record);
  return record;
}

struct ScoredJob {
  fs::path folder;
  bool is_remote = false;
  bool is_final = false;
  std::optional<Value> record;
};

/// Those that have begun. A sweep's failed jobs have no rank.
std::vector<ScoredJob> jobs_to_score(const Run& run, const Status& status) {
  std::vector<ScoredJob> jobs;
  const auto add = [&](const std::string& id, std::string_view backend, State state) {
    if (state != State::running && !has_ended(state)) return;
    jobs.push_back({folder_for(id), !has_logs_here(backend), has_ended(state)});
    if (has_ended(state)) jobs.back().record = config::read_json_file(jobs.back().folder / score_file);
  };
  if (!run.is_group) add(run.id, run.backend, status.state);
  for (const Value& member : status.members.items()) {
    const State state = status_from(member).state;
    if (member["folder"].is_text() && !was_stopped_early(status_from(member)) &&
        (state != State::failed || status.members.size() == 1))
      add(member["id"].text(), member["backend"].text(), state);
  }
  return jobs;
}

std::optional<Score> best_among(std::vector<Score> scores) {
  if (scores.size() == 1) return scores.front();
  // Where the objective is guessed, a job that has not been evaluated yet has another.
  const auto held_out =
      std::ranges::find_if(scores, [](const Score& score) { return metrics::is_held_out(score.objective.metric); });
  if (held_out != scores.end()) {
    const std::string metric = held_out->objective.metric;
    std::erase_if(scores, [&](const Score& score) { return score.objective.metric != metric; });
  }
  std::optional<Score> best;
  for (const Score& score : scores) {
    if (!std::isfinite(score.value) || (best && best->objective.metric != score.objective.metric)) continue;
    if (!best || (score.objective.maximizes ? score.value > best->value : score.value < best->value)) best = score;
  }
  return best;
}

}  // namespace

std::optional<Score> Scorer::score_of(const Run& run, const Status& status, Reach reach) try {
  auto jobs = jobs_to_score(run, status);
  const auto needed = static_cast<std::size_t>(
      std::ranges::count_if(jobs, [](const ScoredJob& job) { return job.is_remote && !job.record; }));
  if (needed > (reach == Reach::offline ? 0 : logs_left_)) return std::nullopt;
  logs_left_ -= needed;
  std::vector<Score> scores;
  for (ScoredJob& job : jobs) {
    if (!job.record) job.record = read_score(Run::open(job.folder), job.is_final, engines_);
    if (const auto score = score_in(*job.record)) scores.push_back(*score);
  }
  return best_among(std::move(scores));
} catch (const Error& error) {
  if (error.kind() == ErrorKind::interrupted) throw;
  if (!is_within(error.code(), "run")) logs_left_ = 0;
  return std::nullopt;  // `metrics` tells what is wrong
}

void keep_score(const Run& run, const Status& status, Engines& engines) {
  if (has_ended(status.state) && !has_logs_here(run.backend)) Scorer(engines).score_of(run, status, Reach::submit);
}

void keep_score(const Run& job, const metrics::Search& search, const metrics::Measurements& found,
                const metrics::Readings& readings) {
  write_score(job, score_record(search, found, readings));
}

}  // namespace sortie::runs
