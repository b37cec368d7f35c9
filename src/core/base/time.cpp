#include "core/base/time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include "core/base/manual_clock.hpp"
#include "core/base/text.hpp"

namespace sortie {
namespace {

struct Unit {
  char letter;
  std::int64_t seconds;
};
constexpr std::array units{Unit{'w', 604800}, Unit{'d', 86400}, Unit{'h', 3600}, Unit{'m', 60}, Unit{'s', 1}};

// Far beyond any job, and safe to add to a clock that counts nanoseconds.
constexpr double longest_duration = 100.0 * 365 * 86400;

}  // namespace

Time now() {
  const ManualClock* manual = ManualClock::in_use;
  return manual != nullptr ? manual->time() : std::chrono::floor<Milliseconds>(std::chrono::system_clock::now());
}

double seconds_since_1970(Time time) { return static_cast<double>(time.time_since_epoch().count()) / 1000; }

Time time_from_seconds(double since_1970) { return Time(Milliseconds(std::llround(since_1970 * 1000))); }

std::string format_utc(Time time, const char* pattern) {
  const std::time_t seconds = std::chrono::floor<Seconds>(time).time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 128> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

std::optional<Seconds> parse_duration(std::string_view text) {
  text = trim(text);
  if (text.empty()) return std::nullopt;
  double total = 0;
  for (bool first = true; !text.empty(); first = false) {
    double amount = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
    if (error != std::errc{} || !std::isfinite(amount) || amount < 0) return std::nullopt;
    text = trim({end, text.end()});
    const char letter = text.empty() && first ? 's' : text.empty() ? '\0' : text.front();
    const auto* unit = std::ranges::find(units, letter, &Unit::letter);
    if (unit == units.end()) return std::nullopt;
    total += amount * static_cast<double>(unit->seconds);
    if (!text.empty()) text = trim(text.substr(1));
  }
  if (total > longest_duration || std::abs(total - std::round(total)) > 1e-6) return std::nullopt;
  return Seconds(std::llround(total));
}

std::string human(Seconds duration) {
  std::string text;
  auto left = duration.count();
  // Services state their limits in days, never in weeks.
  for (const auto& unit : std::span(units).subspan(1)) {
    if (left >= unit.seconds) text += fmt::format("{}{}", left / unit.seconds, unit.letter);
    left %= unit.seconds;
  }
  return text.empty() ? "0s" : text;
}

std::optional<Time> parse_timestamp(const std::string& text) {
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  Milliseconds fraction{};
  if (*rest == '.') {
    ++rest;
    for (int worth = 100; *rest >= '0' && *rest <= '9'; ++rest, worth /= 10)
      fraction += Milliseconds((*rest - '0') * worth);
  }
  std::tm zone{};
  if ((*rest == '+' || *rest == '-') && ::strptime(rest, "%z", &zone) == nullptr) return std::nullopt;
  return Time(Seconds(::timegm(&parts) - zone.tm_gmtoff)) + fraction;
}

}  // namespace sortie
