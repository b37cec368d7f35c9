#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sortie {

using Seconds = std::chrono::seconds;
using Milliseconds = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Milliseconds>;

Time now();
double seconds_since_1970(Time time);
Time time_from_seconds(double since_1970);

/// `time` in UTC, laid out by a strftime pattern.
std::string format_utc(Time time, const char* pattern = "%Y-%m-%dT%H:%M:%SZ");

/// Whole seconds, or numbers with the units s, m, h, d and w: `90m`, `1.5h`, `1h30m`.
std::optional<Seconds> parse_duration(std::string_view text);
/// The shortest spelling that `parse_duration` reads back: `4h`, `1h30m`.
std::string human(Seconds duration);

/// RFC 3339, such as 2026-01-02T03:04:05.678Z or with an offset. Without a zone it is UTC.
std::optional<Time> parse_timestamp(const std::string& text);

}  // namespace sortie
