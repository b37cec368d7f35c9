#include <algorithm>
#include <set>

#include "core/base/interrupt.hpp"
#include "core/base/parallel.hpp"
#include "engines/sagemaker/training_engine.hpp"

namespace sortie::sagemaker {
namespace {

constexpr std::string_view log_group = "/aws/sagemaker/TrainingJobs";
// Each answer is 1 MB at most.
constexpr std::size_t streams_per_page = 8;

/// `algo-2`, from `JOB/algo-2-EPOCH`.
std::string host_of(std::string_view stream) {
  const auto own = stream.substr(stream.find('/') + 1);
  return std::string(own.starts_with("algo-") ? own.substr(0, own.find('-', own.find('-') + 1)) : own);
}

int rank_of(std::string_view stream) {
  const std::string host = host_of(stream);
  return static_cast<int>(host.starts_with("algo-") ? parse_integer(host.substr(host.find('-') + 1)).value_or(1) : 1) -
         1;
}

/// The first pending stream of each node, so that a node's restarts and attempts stay in order.
Strings streams_to_read(const Strings& pending) {
  Strings chosen;
  std::set<int> ranks;
  for (const auto& stream : pending) {
    if (chosen.size() < streams_per_page && ranks.insert(rank_of(stream)).second) chosen.push_back(stream);
  }
  return chosen;
}

std::vector<LogChunk> in_order_of_time(const Strings& streams, const std::vector<Value>& answers) {
  struct Line {
    std::int64_t time;
    std::size_t stream;
    const Value* event;
  };
  std::vector<Line> lines;
  for (std::size_t stream = 0; stream < streams.size(); ++stream) {
    // Keep a stream's times from going backwards, so that sorting preserves its order.
    std::int64_t time = 0;
    for (const Value& event : answers[stream]["events"].items()) {
      time = std::max(time, event["timestamp"].integer());
      lines.push_back({time, stream, &event});
    }
  }
  std::ranges::stable_sort(lines, {}, &Line::time);
  std::vector<LogChunk> chunks;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string& stream = streams[lines[index].stream];
    if (index == 0 || lines[index - 1].stream != lines[index].stream)
      chunks.push_back({rank_of(stream), host_of(stream), ""});
    const std::string& message = (*lines[index].event)["message"].text();
    chunks.back().bytes.append(message).append(message.ends_with('\n') ? "" : "\n");
    chunks.back().stamps.push_back({chunks.back().bytes.size(), Time(Milliseconds(lines[index].time))});
  }
  return chunks;
}

}  // namespace

Value LogReader::call(aws::Session& session, std::string_view operation, Value input) {
  // Some regions allow an account 10 GetLogEvents a second.
  constexpr Milliseconds spacing(100);
  constexpr Milliseconds burst = 9 * spacing;
  std::unique_lock lock(mutex_);
  const auto present = std::chrono::steady_clock::now();
  next_turn_ = std::max(next_turn_, present - burst);
  const auto wait = std::chrono::ceil<Milliseconds>(next_turn_ - present);
  next_turn_ += spacing;
  lock.unlock();
  if (wait > Milliseconds(0)) pause_for(wait);
  input.set("logGroupName", log_group);
  try {
    return session.call(aws::Service::logs, operation, input);
  } catch (const aws::CallError& error) {
    // The log group does not exist until the account's first job has logged a line.
    if (error.is("ResourceNotFoundException")) return {};
    throw;
  }
}

Strings LogReader::list_streams(aws::Session& session, const std::string& training_job) {
  Strings streams;
  Value input = Value::map({{"logStreamNamePrefix", training_job + "/"}});
  while (true) {
    const Value answer = call(session, "DescribeLogStreams", input);
    for (const Value& stream : answer["logStreams"].items()) streams.push_back(stream["logStreamName"].text());
    if (answer["nextToken"].text().empty()) break;
    input.set("nextToken", answer["nextToken"]);
  }
  std::ranges::stable_sort(streams, {}, rank_of);
  return streams;
}

void LogReader::begin_pass(aws::Session& session, const Strings& training_jobs, std::optional<int> rank,
                           Value& cursor) {
  // An attempt with a successor has ended, so one more pass reads all of its log.
  const auto finished = static_cast<std::size_t>(cursor["finished_attempts"].integer());
  Strings pending;
  for (std::size_t attempt = finished; attempt < training_jobs.size(); ++attempt)
    pending.append_range(list_streams(session, training_jobs[attempt]));
  std::erase_if(pending, [&](const std::string& stream) { return rank && rank_of(stream) != *rank; });
  cursor.set("pending", pending);
  if (!training_jobs.empty()) cursor.set("finished_attempts", training_jobs.size() - 1);
}

Value LogReader::next_events(aws::Session& session, const std::string& stream, const Value& place) {
  Value input = Value::map({{"logStreamName", stream}, {"startFromHead", true}});
  input.set_if_given("nextToken", place["token"]);
  try {
    return call(session, "GetLogEvents", input);
  } catch (const aws::CallError& error) {
    if (!error.is("InvalidParameterException") || !input.erase("nextToken")) throw;
  }
  // A token lasts a day, and a stream may be quiet for longer.
  input.set("startTime", place["time"].integer() + 1);
  Value answer = call(session, "GetLogEvents", input);
  answer.set("began_anew", true);
  return answer;
}

LogPage LogReader::read(aws::Session& session, const Strings& training_jobs, const Value& cursor,
                        std::optional<int> rank) {
  LogPage page{.cursor = cursor};
  if (begins_pass(cursor)) begin_pass(session, training_jobs, rank, page.cursor);
  Strings pending = page.cursor["pending"].texts();
  const Strings streams = streams_to_read(pending);
  std::vector<Value> answers(streams.size());
  parallel_for(
      streams.size(),
      [&](std::size_t index) {
        answers[index] = next_events(session, streams[index], cursor["streams"][streams[index]]);
      },
      streams_per_page);

  for (std::size_t index = 0; index < streams.size(); ++index) {
    Value& place = page.cursor.slot("streams").slot(streams[index]);
    const Value& token = answers[index]["nextForwardToken"];
    const auto& events = answers[index]["events"].items();
    // An empty page is not the end.
    const bool unchanged = token == place["token"] && !answers[index].contains("began_anew");
    if (token.is_null() || unchanged) std::erase(pending, streams[index]);
    place.set_if_given("token", token);
    if (!events.empty()) place.set("time", events.back()["timestamp"]);
  }
  page.cursor.set("pending", pending);
  page.more = !pending.empty();
  page.chunks = in_order_of_time(streams, answers);
  return page;
}

}  // namespace sortie::sagemaker
