#include "prepare/fit/rule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/config/json.hpp"
#include "prepare/fit/arithmetic.hpp"

namespace sortie::fit {
namespace {

void counts_are_whole_numbers(const Setup& setup, Faults& faults) {
  for (const auto& key : rules_for(setup.trainer()).counts) {
    const Value& value = setup.at(key);
    if (value.is_null() || count_of(value) != 0) continue;
    if (key == devices_key && (means_all_devices(value) || !value.items().empty())) continue;
    const auto shown = value.is_container() ? std::string(describe(value.kind())) : config::to_json(value);
    faults.push_back({.key = key,
                      .message = shown + " is not a count",
                      .hint = fmt::format("write a whole number from 1 to {}", largest_count)});
  }
}

void devices_are_there(const Setup& setup, Faults& faults) {
  const Count present = setup.devices_present();
  if (present == 0) return;
  Strings too_many;
  Fix fewer;
  for (const auto key : {devices_key, verl_devices_key}) {
    const Value& value = setup.at(key);
    const Count asked = value.is_list() ? count_of(value.size()) : count_of(value);
    if (asked <= present || (key == verl_devices_key && setup.trainer() != Trainer::verl)) continue;
    too_many.push_back(fmt::format("{} {}", short_name(key), asked));
    fewer.push_back({std::string(key), present});
  }
  if (fewer.empty()) return;

  // Adding nodes keeps the world size, on which the other rules depend.
  std::vector ways{by_setting(fewer)};
  if (const Count nodes = count_of(rounded_up(setup.world(), present)); nodes != 0) {
    Fix spread = setup.nodes_set_to(nodes);
    spread.append_range(fewer);
    ways.push_back(by_setting(std::move(spread)));
  }
  const auto& type = setup.hardware().instance_type;
  faults.push_back({.key = fewer.front().key,
                    .message = fmt::format("{} is more than the {} of {}", too_many.front(),
                                           amount(present, setup.device_noun()), type.empty() ? "a node" : type),
                    .ways = std::move(ways),
                    .hint = "choose a larger instance type"});
}

RuleBook with_common_rules(RuleBook book) {
  book.rules.insert(book.rules.begin(), {{"fit.bad-number", Severity::error, counts_are_whole_numbers},
                                         {"fit.too-many-devices", Severity::error, devices_are_there}});
  book.rules.append_range(memory_rules());
  // A user's own script may give these keys any meaning, so they are not checked.
  if (!book.counts.empty()) book.counts.append_range(Strings{std::string(nodes_key), std::string(devices_key)});
  return book;
}

}  // namespace

const RuleBook& rules_for(Trainer trainer) {
  static const std::map<Trainer, RuleBook> books{
      {Trainer::other, with_common_rules({})},
      {Trainer::adapter, with_common_rules(adapter_rules())},
      {Trainer::custom_adapter, with_common_rules(custom_adapter_rules())},
      {Trainer::neuron, with_common_rules(neuron_rules())},
      {Trainer::nemo, with_common_rules(nemo_rules())},
      {Trainer::checkpointless, with_common_rules(checkpointless_rules())},
      {Trainer::llmft, with_common_rules(llmft_rules())},
      {Trainer::verl, with_common_rules(verl_rules())},
  };
  return books.at(trainer);
}

Way by_setting(Fix fix) {
  return [fix = std::move(fix)] { return std::vector<Fix>{fix}; };
}

Way by_setting(std::string_view key, Value value) { return by_setting({{std::string(key), std::move(value)}}); }

std::string short_name(std::string_view key) {
  constexpr std::array telling_parents{"rollout", "megatron", "worker_nodes"};
  const Strings steps = split(key, '.');
  if (steps.size() < 2) return std::string(key);
  const auto& parent = steps[steps.size() - 2];
  return std::ranges::contains(telling_parents, parent) ? parent + "." + steps.back() : steps.back();
}

}  // namespace sortie::fit
