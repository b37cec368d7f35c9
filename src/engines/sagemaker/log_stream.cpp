#include "engines/sagemaker/log_stream.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace sortie::sagemaker {
namespace {

Value stored_counts(const StreamPlace::Counts& by_time) {
  Value list = Value::list();
  for (const auto& [time, count] : by_time) list.push(Value::list({time, count}));
  return list;
}

StreamPlace::Counts counts_from(const Value& list) {
  StreamPlace::Counts by_time;
  for (const Value& pair : list.items()) by_time.emplace(pair.item(0).integer(), pair.item(1).integer());
  return by_time;
}

}  // namespace

std::string host_of_stream(std::string_view stream) {
  const auto own = stream.substr(stream.find('/') + 1);
  return std::string(own.starts_with("algo-") ? own.substr(0, own.find('-', own.find('-') + 1)) : own);
}

int rank_of_stream(std::string_view stream) {
  const std::string host = host_of_stream(stream);
  const auto number = host.starts_with("algo-") ? parse_integer(host.substr(host.find('-') + 1)) : std::nullopt;
  return static_cast<int>(number.value_or(1)) - 1;
}

std::string text_of_event(const Value& event) {
  // SageMaker stores control characters in syslog's octal form, and leaves a `#` of the script's as it is.
  constexpr auto escapes = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"#011", "\t"}, {"#015", "\r"}, {"#033[", "\x1b["}});
  std::string text = event["message"].text();
  for (const auto& [stored, written] : escapes) {
    if (text.contains(stored)) text = replace_all(text, stored, written);
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

StreamPlace StreamPlace::of(const Value& stored) {
  return {stored["token"].text(), counts_from(stored["shown"]), stored["known_from"].integer(),
          stored["reading_from"].integer(), counts_from(stored["to_skip"])};
}

Value StreamPlace::stored() const {
  return Value::map({{"token", token},
                     {"shown", stored_counts(shown)},
                     {"known_from", known_from},
                     {"reading_from", reading_from},
                     {"to_skip", stored_counts(to_skip)}});
}

void StreamPlace::rewind() {
  token.clear();
  reading_from = known_from;
  to_skip = shown;
}

bool StreamPlace::take(std::int64_t time) {
  constexpr std::size_t times_remembered = 8;
  if (time < reading_from) return false;
  if (const auto repeat = to_skip.find(time); repeat != to_skip.end()) {
    if (--repeat->second == 0) to_skip.erase(repeat);
    return false;
  }
  ++shown[time];
  if (shown.size() > times_remembered) {
    shown.erase(shown.begin());
    known_from = std::max(known_from, shown.begin()->first);
  }
  return true;
}

}  // namespace sortie::sagemaker
