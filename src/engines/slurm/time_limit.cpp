#include "engines/slurm/time_limit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace sortie::slurm {
namespace {

std::optional<Seconds> parse_slurm_form(std::string_view text) {
  constexpr std::array<std::int64_t, 4> units{86400, 3600, 60, 1};
  const auto dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  Strings parts = split(has_days ? text.substr(dash + 1) : text, ':');
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  if (has_days) parts.emplace(parts.begin(), text.substr(0, dash));
  std::size_t unit = has_days ? 0 : parts.size() == 3 ? 1 : 2;
  Seconds total{};
  for (const auto& part : parts) {
    if (part.empty() || part.size() > 9 || part.find_first_not_of("0123456789") != std::string::npos)
      return std::nullopt;
    total += Seconds(*parse_integer(part) * units.at(unit++));
  }
  return total;
}

}  // namespace

std::optional<Seconds> parse_time_limit(std::string_view text) {
  const bool has_units = text.find_first_of("smhdw") != std::string_view::npos;
  const auto limit = has_units ? parse_duration(text) : parse_slurm_form(text);
  return limit > Seconds(0) ? limit : std::nullopt;
}

std::string format_time_limit(Seconds limit) {
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(limit).count();
  const auto days = minutes / 1440;
  return fmt::format("{}{:02}:{:02}:00", days > 0 ? fmt::format("{}-", days) : "", minutes / 60 % 24, minutes % 60);
}

std::optional<Seconds> attempt_limit(const Job& job, const Settings& settings) {
  const auto given = settings.time.and_then(parse_time_limit);
  const bool is_the_partitions = !settings.time && job.document["slurm"].contains("time");
  if (is_the_partitions || !job.max_run) return given;
  // A long max_run is often just the partition's limit, and a job that asks for a minute more would never start.
  const bool is_short = *job.max_run < std::chrono::hours(1);
  const Seconds enough = is_short ? *job.max_run + 2 * (job.stop_grace + time_to_requeue) : *job.max_run;
  return std::min(given.value_or(enough), enough);
}

AtLimit at_limit(const Job& job, const Settings& settings, Seconds written_max_run) {
  const auto attempt = settings.time.and_then(parse_time_limit);
  if (!attempt || !settings.requeue || (job.max_run && *job.max_run <= *attempt)) return AtLimit::stop;
  return written_max_run > *attempt ? AtLimit::requeue : AtLimit::requeue_if_saved;
}

}  // namespace sortie::slurm
