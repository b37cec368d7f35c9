#include "runs/metrics/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/interrupt.hpp"
#include "core/config/json.hpp"

namespace sortie::metrics {
namespace {

// A pattern is dropped after hitting its step limit on this many lines: a large log would otherwise take days.
constexpr std::size_t most_costly_lines = 200;

/// Parses a number, `nan` or `inf`, ignoring punctuation that a pattern such as `(\S+)` captured with it.
std::optional<double> number_in(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const std::string_view rest(end, text.end());
  if (error != std::errc() || rest.find_first_not_of(".,;:|)]}%'\"") != std::string_view::npos) return std::nullopt;
  return value;
}

}  // namespace

std::optional<std::size_t> Measurements::series_of(const std::string& name) const {
  const auto found = std::ranges::find(series, name, [](const auto& each) { return each.first; });
  return found == series.end() ? std::nullopt : std::optional(found->second);
}

Scanner::Scanner(const Definitions& definitions, Readings& readings) : readings_(readings) {
  for (const auto& [name, regex] : definitions) {
    auto series = found_.series_of(name);
    if (!series) series = found_.series.emplace_back(name, readings.add_series()).second;
    if (auto pattern = Pattern::compile(regex)) {
      probes_.push_back({std::move(*pattern), name, *series});
    } else {
      found_.notes.push_back(fmt::format("{}: its Regex cannot be used: {}", name, pattern.error()));
    }
  }
}

void Scanner::read(const Line& line) {
  constexpr std::size_t longest_example = 40;
  for (Probe& probe : probes_) {
    if (probe.costly_lines == most_costly_lines) continue;
    const auto [outcome, text] = probe.pattern.find_in(line.text);
    if (outcome == Pattern::Outcome::absent) continue;
    if (outcome == Pattern::Outcome::too_costly) {
      ++probe.costly_lines;
      throw_if_interrupted();
    } else if (const auto value = number_in(text)) {
      readings_.add(probe.series, line.source, {line.time, *value, line.node});
    } else if (probe.non_numbers++ == 0) {
      probe.first_non_number = text.substr(0, longest_example);
    }
  }
}

Measurements Scanner::finish() && {
  for (const Probe& probe : probes_) {
    const std::string& name = probe.name;
    if (probe.non_numbers > 0) {
      found_.notes.push_back(fmt::format("{}: on {} its Regex took what is not a number, such as {}", name,
                                         counted(probe.non_numbers, "line"), config::to_json(probe.first_non_number)));
    }
    if (probe.costly_lines > 0) {
      found_.notes.push_back(fmt::format(
          "{}: its Regex backtracks too much, so {} skipped; take out a repeat within a repeat, such as (.*)*", name,
          probe.costly_lines == most_costly_lines ? "the rest of the log was"
                                                  : counted(probe.costly_lines, "line") + " had to be"));
    }
  }
  return std::move(found_);
}

}  // namespace sortie::metrics
