#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/config/value.hpp"

/// One stream of a training job in CloudWatch Logs, named `JOB/algo-N-EPOCH`.
namespace sortie::sagemaker {

/// `algo-2`
std::string host_of_stream(std::string_view stream);
int rank_of_stream(std::string_view stream);

/// An event's message as the script wrote it, with a line end.
std::string text_of_event(const Value& event);

/// How far a stream has been read. A token of GetLogEvents says that exactly, but it expires, and FilterLogEvents has
/// none that outlasts a search. So the latest events are remembered too, and known when they are read again.
struct StreamPlace {
  /// How many events there are at each time, in milliseconds.
  using Counts = std::map<std::int64_t, std::int64_t>;

  std::string token;
  Counts shown;                   ///< the latest few times
  std::int64_t known_from = 0;    ///< `shown` has all that was shown from this time on
  std::int64_t reading_from = 0;  ///< where the present reading began
  Counts to_skip;                 ///< what that reading has yet to pass of `shown`

  static StreamPlace of(const Value& stored);
  [[nodiscard]] Value stored() const;

  /// Begins a reading without a token.
  void rewind();
  /// Notes the next event of the reading, and returns whether it is new.
  bool take(std::int64_t time);
};

}  // namespace sortie::sagemaker
