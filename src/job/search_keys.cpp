#include "job/search_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/random.hpp"
#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "job/types.hpp"

namespace sortie::job {
namespace {

using search::Scale;

/// The message and the hint, if the values are no range of that scale.
std::optional<std::pair<std::string, std::string>> fault_of_range(Scale scale, const Value::List& values) {
  // Up to here a `double` holds every whole number, and the halves between them.
  constexpr double most_integers = 1e15;
  if (scale == Scale::choice)
    return values.empty()
               ? std::optional<std::pair<std::string, std::string>>({"there is no choice", "give at least one value"})
               : std::nullopt;
  if (values.size() != 2)
    return {{fmt::format("a range has two ends, and this has {}", values.size()), "write [LOW, HIGH], or use choice"}};
  const double low = values.front().number();
  const double high = values.back().number();
  if (!std::isfinite(high - low) || (scale == Scale::integer && high - low > most_integers))
    return {{"the range is too wide", "give ends that a job could use"}};
  if (low == high) return {{"the range is empty: its ends are equal", "widen it, or set the key outside the search"}};
  if (low > high)
    return {{"the range is reversed",
             fmt::format("write [{}, {}]", config::to_json(values.back()), config::to_json(values.front()))}};
  if (scale == Scale::log && low <= 0)
    return {{"a log scale cannot reach or cross zero", "start above zero, as in [1e-6, 1], or use uniform"}};
  return std::nullopt;
}

std::optional<search::Dimension> read_dimension(const Value::Entry& entry, Findings& findings) {
  const std::string key = config::child_key("sweep.search", entry.key);
  // Validation takes out what is wrong, and what is left would draw a second finding.
  if (std::ranges::any_of(findings, [&](const Finding& each) { return is_within(each.key, key); })) return std::nullopt;
  if (entry.value.size() != 1) {
    findings.push_back({.code = "search.bad-range",
                        .key = key,
                        .message = "this needs exactly one of uniform, log, integer and choice",
                        .hint = "write it as {log: [1e-5, 1e-1]}; to replace a scale, set the old one to null",
                        .position = entry.position});
    return std::nullopt;
  }
  const Value::Entry& range = entry.value.entries().front();
  const auto scale =
      static_cast<Scale>(std::ranges::find(search::scale_names, range.key) - search::scale_names.begin());
  const auto fault = fault_of_range(scale, range.value.items());
  if (!fault) return search::Dimension{entry.key, scale, range.value.items(), true, entry.position};
  findings.push_back({.code = "search.bad-range",
                      .key = config::child_key(key, range.key),
                      .message = fault->first,
                      .hint = fault->second,
                      .position = range.value.position()});
  return std::nullopt;
}

void refuse_keys_without_search(const Value& sweep, Findings& findings) {
  for (const char* key : {"trials", "method", "seed"}) {
    if (!sweep.contains(key)) continue;
    findings.push_back({.code = "search.missing",
                        .key = config::child_key("sweep", key),
                        .message = "this belongs to a search, and the sweep has none",
                        .hint = "add sweep.search, or take this out",
                        .position = sweep.entry(key)->position});
  }
}

void refuse_other_axes(const Value& sweep, const search::Space& space, Findings& findings) {
  for (const char* axis : {"grid", "each", "files"}) {
    const auto is_set_there = [&](const search::Dimension& each) { return sweep[axis].contains(each.key); };
    const bool repeats_a_key = std::ranges::any_of(space.dimensions, is_set_there);
    if (!sweep.contains(axis) || (!space.is_adaptive && !repeats_a_key)) continue;
    findings.push_back({.code = "search.and-grid",
                        .key = config::child_key("sweep", axis),
                        .message = repeats_a_key ? "this sets a key that is also searched"
                                                 : "an adaptive search chooses all that sets its jobs apart",
                        .hint = repeats_a_key ? "keep it in one place"
                                              : "make this a choice of the search, or set sweep.method to random",
                        .position = sweep.entry(axis)->position});
  }
}

void refuse_keys_within_others(const search::Space& space, Findings& findings) {
  for (const search::Dimension& inner : space.dimensions) {
    for (const search::Dimension& outer : space.dimensions) {
      if (&inner == &outer || !is_within(inner.key, outer.key)) continue;
      findings.push_back({Severity::error, "search.overlap", config::child_key("sweep.search", inner.key),
                          "this lies within " + outer.key + ", which is searched too", "keep one of them",
                          inner.position});
    }
  }
}

}  // namespace

std::vector<Field> search_fields() {
  constexpr auto lowest = std::numeric_limits<std::int64_t>::min();
  const auto range =
      fields({{"uniform", list_of(number(lowest)).shape, "The ends of a range of reals."},
              {"log", list_of(number(lowest)).shape, "The same, where each factor of ten gets as many tries."},
              {"integer", list_of(unread(share({.kind = Shape::Kind::integer}))).shape,
               "The ends of a range of whole numbers."},
              {"choice", list_of(anything()).shape, "The values to choose from."}});
  return {
      {"search", map_of(unread(range)).shape, "Dotted keys, each with the range in which to look for its best value."},
      {"trials", integer(1).shape, "How many jobs the search runs."},
      {"method", one_of({"adaptive", "random"}).shape,
       "Whether a job's values come from the results so far, as by default, or are all drawn at once."},
      {"seed", long_integer().shape, "The same seed and results give the same jobs; by default one is drawn."},
      {"early_stop", boolean().shape, "Stops jobs that trail the others at the same reading of the objective."}};
}

std::optional<search::Space> read_search(const Value& sweep, Findings& findings) {
  constexpr double most_drawn_seed = 1e6;
  const Value::Entry* written = sweep.entry("search");
  if (written == nullptr) {
    refuse_keys_without_search(sweep, findings);
    return std::nullopt;
  }
  search::Space space{
      .seed = sweep.contains("seed") ? sweep["seed"].integer() : std::llround(random_fraction() * most_drawn_seed),
      .is_adaptive = lower(sweep["method"].text()) != "random"};
  for (const auto& entry : written->value.entries()) {
    if (auto dimension = read_dimension(entry, findings)) space.dimensions.push_back(std::move(*dimension));
  }
  refuse_other_axes(sweep, space, findings);
  refuse_keys_within_others(space, findings);
  const auto require = [&](bool is_there, const char* what, const char* hint) {
    if (!is_there)
      findings.push_back({Severity::error, "search.missing", "sweep.search", what, hint, written->position});
  };
  require(written->value.size() > 0, "there is no key to search",
          "give one, as in hyperparameters.lr: {log: [1e-5, 1]}");
  require(sweep.contains("trials"), "a search must say how many jobs it may run", "add sweep.trials, such as 20");
  if (has_errors(findings)) return std::nullopt;
  if (const double points = search::point_count(space.cube()); points > 0 && points < sweep["trials"].number()) {
    findings.push_back({Severity::warning, "search.repeats", "sweep.trials",
                        fmt::format("the space has only {} combinations, so some will run twice", points),
                        "lower sweep.trials, or use sweep.grid", sweep["trials"].position()});
  }
  if (!sweep.contains("seed")) {
    findings.push_back({.severity = Severity::note,
                        .code = "search.seed",
                        .key = "sweep.seed",
                        .message = fmt::format("the seed {} was drawn, and the next command draws another", space.seed),
                        .hint = fmt::format("sweep.seed={} gives these jobs again", space.seed)});
  }
  return space;
}

}  // namespace sortie::job
