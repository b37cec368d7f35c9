#include "engines/sagemaker/logs.hpp"

#include <algorithm>
#include <map>

#include "core/base/interrupt.hpp"
#include "core/base/parallel.hpp"
#include "engines/sagemaker/log_stream.hpp"
#include "engines/stored.hpp"

namespace sortie::sagemaker {
namespace {

constexpr std::string_view log_group = "/aws/sagemaker/TrainingJobs";
// Each answer is 1 MB at most.
constexpr std::size_t readings_per_page = 8;
constexpr std::size_t most_streams_read_apart = 8;
constexpr std::size_t most_streams_in_a_search = 100;
constexpr std::size_t most_events_in_an_answer = 10'000;

/// What a pass still has to read of one stream, or of several through FilterLogEvents.
struct Reading {
  Strings streams;
  /// How many streams each of these nodes had before, by restarts and attempts. Earlier ones are read first.
  int generation = 0;
  std::string search_token;

  void fields(this auto& self, const auto& field) {
    field("streams", self.streams);
    field("generation", self.generation);
    field("search_token", self.search_token);
  }
};

struct LogLine {
  std::int64_t time = 0;
  std::string stream;
  std::string text;
};

/// What one turn of a reading gives.
struct LogTurn {
  std::map<std::string, StreamPlace> places;
  std::vector<LogLine> lines;
  std::vector<Reading> rest;

  void take(const std::string& stream, const Value& event) {
    const auto place = places.find(stream);
    if (place == places.end() || !place->second.take(event["timestamp"].integer())) return;
    // Keep times from going backwards, so that sorting preserves a stream's order.
    const auto time = std::max(event["timestamp"].integer(), lines.empty() ? 0 : lines.back().time);
    lines.push_back({time, stream, text_of_event(event)});
  }

  void read_apart(const Reading& search) {
    for (const auto& stream : search.streams) rest.push_back({{stream}, search.generation});
    for (auto& [stream, place] : places) place.rewind();
  }
};

std::vector<LogChunk> in_order_of_time(std::vector<LogLine> lines) {
  std::ranges::stable_sort(lines, {}, &LogLine::time);
  std::vector<LogChunk> chunks;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const auto& [time, stream, text] = lines[index];
    if (index == 0 || lines[index - 1].stream != stream)
      chunks.push_back({rank_of_stream(stream), host_of_stream(stream), ""});
    chunks.back().bytes += text;
    chunks.back().stamps.push_back({chunks.back().bytes.size(), Time(Milliseconds(time))});
  }
  return chunks;
}

/// One page of a pass. The cursor has its `pending` readings, its `end`, its `tail`, and each stream's place.
class Pass {
 public:
  Pass(LogCalls& calls, aws::Session& session, Value cursor)
      : calls_(calls), session_(session), cursor_(std::move(cursor)) {
    for (const Value& reading : cursor_["pending"].items()) pending_.push_back(from_stored<Reading>(reading));
  }

  LogPage next_page(const LogReader::Source& source, const LogQuery& query) && {
    if (pending_.empty()) begin(source, query);
    const auto readings = take_readings();
    std::vector<LogTurn> turns(readings.size());
    parallel_for(readings.size(), [&](std::size_t at) { turns[at] = turn_of(readings[at]); }, readings_per_page);

    std::vector<LogLine> lines;
    for (LogTurn& turn : turns) {
      for (const auto& [stream, place] : turn.places) cursor_.slot("streams").set(stream, place.stored());
      std::ranges::move(turn.lines, std::back_inserter(lines));
      pending_.append_range(turn.rest);
    }
    cursor_.erase("pending");
    for (const Reading& reading : pending_) cursor_.slot("pending").push(to_stored(reading));
    return {.chunks = in_order_of_time(std::move(lines)), .cursor = std::move(cursor_), .more = !pending_.empty()};
  }

 private:
  [[nodiscard]] StreamPlace place_of(const std::string& stream) const {
    return StreamPlace::of(cursor_["streams"][stream]);
  }

  void begin(const LogReader::Source& source, const LogQuery& query) {
    cursor_.set("tail", query.cursor.is_null() ? Value(query.tail) : Value());
    cursor_.set("end", source.has_ended ? Value() : Value(now().time_since_epoch().count()));
    std::map<int, int> streams_of_rank;
    std::map<int, Strings> generations;
    const Strings attempts = source.training_jobs();
    for (const auto& attempt : attempts) {
      if (cursor_["finished_attempts"].contains(attempt)) continue;
      for (auto& stream : list_streams(attempt)) {
        const int rank = rank_of_stream(stream);
        if (query.rank.value_or(rank) == rank) generations[streams_of_rank[rank]++].push_back(std::move(stream));
      }
      // An attempt with a successor has ended, so this pass reads the rest of its log.
      if (attempt != attempts.back()) cursor_.slot("finished_attempts").set(attempt, true);
    }
    for (const auto& [generation, streams] : generations) add_readings(streams, generation);
  }

  Strings list_streams(const std::string& training_job) {
    Strings streams;
    Value input = Value::map({{"logStreamNamePrefix", training_job + "/"}});
    do {
      const Value answer = calls_.call(session_, "DescribeLogStreams", input);
      for (const Value& stream : answer["logStreams"].items()) streams.push_back(stream["logStreamName"].text());
      input.set("nextToken", answer["nextToken"]);
    } while (!input["nextToken"].text().empty());
    std::ranges::stable_sort(streams, {}, rank_of_stream);
    return streams;
  }

  // A search begins where the stream that lags most has got to, so no line is missed however late it arrives. Streams
  // that are far apart get searches of their own, or a quiet one would have the busy ones read again at every pass.
  void add_readings(const Strings& streams, int generation) {
    constexpr std::int64_t most_milliseconds_apart = 10'000;
    const bool searches = calls_.may_search && streams.size() > most_streams_read_apart;
    std::multimap<std::int64_t, std::string> by_time;
    for (const auto& stream : streams) by_time.emplace(searches ? place_of(stream).known_from : 0, stream);
    std::optional<std::int64_t> start;
    for (const auto& [time, stream] : by_time) {
      if (!searches || !start || time - *start > most_milliseconds_apart ||
          pending_.back().streams.size() == most_streams_in_a_search) {
        pending_.push_back({.generation = generation});
        start = time;
      }
      pending_.back().streams.push_back(stream);
    }
  }

  /// Those that have waited longest.
  std::vector<Reading> take_readings() {
    std::ranges::stable_sort(pending_, {}, &Reading::generation);
    std::vector<Reading> taken;
    for (const Reading& reading : pending_) {
      if (taken.size() == readings_per_page || reading.generation != pending_.front().generation) break;
      taken.push_back(reading);
    }
    pending_.erase(pending_.begin(), pending_.begin() + std::ssize(taken));
    return taken;
  }

  [[nodiscard]] LogTurn turn_of(const Reading& reading) const {
    LogTurn turn;
    for (const auto& stream : reading.streams) turn.places.emplace(stream, place_of(stream));
    const StreamPlace& first = turn.places.begin()->second;
    if (reading.streams.size() > 1) {
      search(reading, turn);
    } else if (cursor_["tail"].is_null() || !first.token.empty() || !read_tail(reading.streams.front(), turn)) {
      read_on(reading, turn);
    }
    return turn;
  }

  /// This machine's clock may be minutes behind AWS's. So the API gets a generous end, and the reading stops after the
  /// first answer that passes the real one.
  [[nodiscard]] Value input_from(std::int64_t start) const {
    constexpr std::int64_t most_milliseconds_behind = 900'000;
    Value input = Value::map();
    if (start > 0) input.set("startTime", start);
    if (cursor_["end"].is_integer()) input.set("endTime", cursor_["end"].integer() + most_milliseconds_behind);
    return input;
  }

  [[nodiscard]] bool passes_the_end(const Value& events) const {
    return cursor_["end"].is_integer() && events.size() > 0 &&
           events.items().back()["timestamp"].integer() > cursor_["end"].integer();
  }

  void search(Reading reading, LogTurn& turn) const {
    constexpr std::size_t events_of_a_long_log = 1000;
    std::int64_t start = INT64_MAX;
    for (auto& [stream, place] : turn.places) {
      if (reading.search_token.empty()) place.rewind();
      start = std::min(start, place.reading_from);
    }
    Value input = input_from(start);
    input.set("logStreamNames", reading.streams);
    if (!reading.search_token.empty()) input.set("nextToken", reading.search_token);
    Value answer;
    try {
      answer = calls_.call(session_, "FilterLogEvents", input);
    } catch (const aws::CallError& error) {
      // AmazonSageMakerFullAccess lacks it.
      if (!error.denied()) throw;
      calls_.may_search = false;
      return turn.read_apart(reading);
    }
    reading.search_token = answer["nextToken"].text();
    const bool goes_on = !reading.search_token.empty() && !passes_the_end(answer["events"]);
    // A search cannot start from the end.
    if (goes_on && !cursor_["tail"].is_null() && answer["events"].size() >= events_of_a_long_log)
      return turn.read_apart(reading);
    for (const Value& event : answer["events"].items()) turn.take(event["logStreamName"].text(), event);
    if (goes_on) turn.rest.push_back(std::move(reading));
  }

  /// Empty when CloudWatch refuses the token: one lasts a day, and a stream may be quiet for longer.
  [[nodiscard]] std::optional<Value> events_of(const std::string& stream, Value input, const std::string& token) const {
    input.set("logStreamName", stream);
    if (!token.empty()) input.set("nextToken", token);
    try {
      return calls_.call(session_, "GetLogEvents", input);
    } catch (const aws::CallError& error) {
      if (!error.is("InvalidParameterException") || token.empty()) throw;
      return std::nullopt;
    }
  }

  void read_on(const Reading& reading, LogTurn& turn) const {
    const std::string& stream = reading.streams.front();
    StreamPlace& place = turn.places.at(stream);
    const auto ask = [&] {
      if (place.token.empty()) place.rewind();
      Value input = input_from(place.reading_from);
      input.set("startFromHead", true);
      return events_of(stream, std::move(input), place.token);
    };
    auto answer = ask();
    if (!answer) place.token.clear();
    const Value page = answer ? std::move(*answer) : ask().value_or(Value());
    for (const Value& event : page["events"].items()) turn.take(stream, event);
    // An empty page is not the end.
    const std::string& token = page["nextForwardToken"].text();
    if (token.empty() || token == place.token) return;
    place.token = token;
    if (!passes_the_end(page["events"])) turn.rest.push_back(reading);
  }

  /// False when the stream must be read from its start after all.
  bool read_tail(const std::string& stream, LogTurn& turn) const {
    const auto wanted = std::max<std::size_t>(1, static_cast<std::size_t>(cursor_["tail"].integer()));
    Value::List events;
    std::string backward;
    std::string forward;
    while (events.size() < wanted) {
      const auto limit = std::min(wanted - events.size(), most_events_in_an_answer);
      const auto page = events_of(stream, Value::map({{"startFromHead", false}, {"limit", limit}}), backward);
      if (!page) return false;
      events.insert_range(events.begin(), (*page)["events"].items());
      if (forward.empty()) forward = (*page)["nextForwardToken"].text();
      const std::string& further = (*page)["nextBackwardToken"].text();
      if (further.empty() || further == backward) break;
      backward = further;
    }
    StreamPlace& place = turn.places.at(stream);
    place.rewind();
    for (const Value& event : events) turn.take(stream, event);
    place.token = forward;
    place.to_skip.clear();
    // The lines that were left out must not pass for new ones later.
    if (events.size() >= wanted)
      place.known_from = std::max(place.known_from, events.front()["timestamp"].integer() + 1);
    return true;
  }

  LogCalls& calls_;
  aws::Session& session_;
  Value cursor_;
  std::vector<Reading> pending_;
};

}  // namespace

Value LogCalls::call(aws::Session& session, std::string_view operation, Value input) {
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

LogPage LogReader::read(aws::Session& session, const Source& source, const LogQuery& query) {
  return Pass(calls_, session, query.cursor).next_page(source, query);
}

}  // namespace sortie::sagemaker
