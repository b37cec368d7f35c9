#include "prepare/fit/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace sortie::fit {
namespace {

constexpr Count largest_product = largest_count * largest_count;
/// Bounds the search, so that no input can make it slow.
constexpr std::size_t most_tries = 48;
constexpr Count largest_trial_divisor = 4096;

std::vector<Count> nearest_first(std::vector<Count> counts, Count near) {
  std::erase_if(counts, [](Count count) { return count < 1 || count > largest_count; });
  std::ranges::sort(counts, {}, [&](Count count) { return std::pair(std::abs(count - near), count); });
  counts.erase(std::ranges::unique(counts).begin(), counts.end());
  if (counts.size() > most_tries) counts.resize(most_tries);
  return counts;
}

std::string shown(Count count) { return count > largest_product ? "over 10^18" : std::to_string(count); }

/// "a 2 x b 4 = 8", or just "a 8".
std::string worked_out(const Terms& terms) {
  const bool several = std::ranges::count_if(terms, [](const Term& term) { return term.value > 1; }) > 1;
  return spelled(terms) + (several ? " = " + shown(product(terms)) : "");
}

Count product_without(const Terms& terms, const Term& left_out) {
  Terms others;
  for (const auto& term : terms) {
    if (&term != &left_out) others.push_back(term);
  }
  return product(others);
}

bool can_change(const Term& term) { return !term.key.empty() && !term.fixed; }

/// The first term above 1 that the user can change; else the first that the recipe has.
std::string key_to_blame(Terms terms, const Terms& more) {
  terms.append_range(more);
  std::erase_if(terms, [](const Term& term) { return term.key.empty(); });
  const auto found = std::ranges::find_if(terms, [](const Term& term) { return !term.fixed && term.value > 1; });
  return (found == terms.end() ? terms.front() : *found).key;
}

std::vector<Way> by_smaller_divisor(const Terms& divisor, Count whole) {
  std::vector<Way> ways;
  for (const auto& term : divisor) {
    const Count others = product_without(divisor, term);
    if (!can_change(term) || whole % others != 0) continue;
    ways.push_back(by_trying(term.key, divisors_of(whole / others, term.value)));
  }
  return ways;
}

}  // namespace

Term degree(const Setup& setup, std::string_view key, std::string_view name) {
  return {name.empty() ? short_name(key) : std::string(name), setup.count(key, 1), std::string(key)};
}

Term chosen(const Setup& setup, std::string_view key, Count absent) {
  return {short_name(key), setup.count(key, absent), std::string(key)};
}

Term given(const Setup& setup, std::string_view key, Count absent) {
  return {short_name(key), setup.count(key, absent), std::string(key), true};
}

Term data_parallel_ranks(const Setup& setup, const Terms& degrees) {
  const Count group = product(degrees);
  const Count world = setup.world();
  return {"data-parallel ranks", group != 0 && world % group == 0 ? world / group : 0};
}

Count product(const Terms& terms) {
  Count result = 1;
  for (const auto& term : terms) {
    if (term.value == 0) return 0;
    result = result > largest_product / term.value ? largest_product + 1 : result * term.value;
  }
  return result;
}

Count rounded_up(Count dividend, Count divisor) { return (dividend + divisor - 1) / divisor; }

std::vector<Count> divisors_of(Count number, Count near) {
  std::vector<Count> divisors;
  for (Count each = 1; each * each <= number && each <= largest_trial_divisor; ++each) {
    if (number % each == 0) divisors.insert(divisors.end(), {each, number / each});
  }
  return nearest_first(std::move(divisors), near);
}

std::vector<Count> multiples_of(Count step, Count near) {
  if (step > largest_count) return {};
  constexpr auto reach = static_cast<Count>(most_tries);
  std::vector<Count> multiples;
  for (Count offset = -reach; offset <= reach; ++offset) multiples.push_back((near / step + offset) * step);
  return nearest_first(std::move(multiples), near);
}

std::string amount(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", shown(count), noun, count == 1 ? "" : "s");
}

std::string spelled(const Terms& terms) {
  const auto spell = [](const Term& term) {
    if (term.name.empty()) return shown(term.value);
    return term.key.empty() ? fmt::format("{} {}", term.value, term.name) : fmt::format("{} {}", term.name, term.value);
  };
  Strings factors;
  for (const auto& term : terms) {
    if (term.value > 1) factors.push_back(spell(term));
  }
  return factors.empty() ? spell(terms.front()) : join(factors, " x ");
}

Way by_trying(const std::string& key, std::vector<Count> values) {
  return [key, values = std::move(values)] {
    std::vector<Fix> fixes;
    fixes.reserve(values.size());
    for (const Count value : values) fixes.push_back({{key, value}});
    return fixes;
  };
}

Way by_node_counts(const Setup& setup, std::vector<Count> counts) {
  return [setup, counts = std::move(counts)] {
    std::vector<Fix> fixes;
    fixes.reserve(counts.size());
    for (const Count nodes : counts) fixes.push_back(setup.nodes_set_to(nodes));
    return fixes;
  };
}

void must_divide(const Terms& divisor, const Terms& whole, Faults& faults) {
  const Count part = product(divisor);
  const Count total = product(whole);
  if (part == 0 || total % part == 0) return;
  std::vector<Way> ways;
  for (const auto& term : whole) {
    if (!can_change(term)) continue;
    const Count step = part / std::gcd(part, product_without(whole, term));
    ways.push_back(by_trying(term.key, multiples_of(step, term.value)));
  }
  ways.append_range(by_smaller_divisor(divisor, total));
  faults.push_back({.key = key_to_blame(whole, divisor),
                    .message = fmt::format("{} is not a multiple of {}", worked_out(whole), worked_out(divisor)),
                    .ways = std::move(ways)});
}

void must_divide_world(const Setup& setup, const Terms& degrees, Faults& faults) {
  const Count group = product(degrees);
  const Count world = setup.world();
  if (group == 0 || world % group == 0) return;
  const Count nodes = setup.nodes();
  std::vector ways{by_node_counts(setup, multiples_of(group / std::gcd(group, setup.devices()), nodes))};
  ways.append_range(by_smaller_divisor(degrees, world));
  faults.push_back({.key = key_to_blame(degrees, {}),
                    .message = fmt::format("{} needs a multiple of {}, and {} {} {}", spelled(degrees),
                                           amount(group, setup.device_noun()), amount(nodes, "node"),
                                           nodes == 1 ? "has" : "have", world),
                    .ways = std::move(ways)});
}

void must_not_exceed(const Term& small, const Term& large, Faults& faults) {
  if (large.value == 0 || small.value <= large.value) return;
  std::vector<Way> ways;
  if (can_change(small)) {
    auto values = multiples_of(1, large.value);
    std::erase_if(values, [&](Count value) { return value > large.value; });
    values.append_range(divisors_of(large.value, large.value));
    ways.push_back(by_trying(small.key, std::move(values)));
  }
  if (can_change(large)) ways.push_back(by_trying(large.key, multiples_of(small.value, small.value)));
  faults.push_back({.key = key_to_blame({small}, {large}),
                    .message = fmt::format("{} is more than {}", spelled({small}), spelled({large})),
                    .ways = std::move(ways)});
}

void must_split_batch(const Setup& setup, const Terms& batch, const Term& ranks, const Term& micro, Faults& faults) {
  const auto before = faults.size();
  must_divide({micro, ranks}, batch, faults);
  if (faults.size() == before) return;
  // The ranks grow with the nodes, so a node count that works is among the divisors of all the rest.
  const Count group = std::max<Count>(setup.world() / ranks.value, 1);
  const Count samples = product({{.value = product(batch)}, {.value = group}});
  faults.back().ways.push_back(by_node_counts(setup, divisors_of(samples, setup.nodes())));
}

}  // namespace sortie::fit
