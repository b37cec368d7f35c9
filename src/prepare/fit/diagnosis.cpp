#include "prepare/fit/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/config/json.hpp"
#include "prepare/fit/arithmetic.hpp"

namespace sortie::fit {
namespace {

/// Trying a fix checks the whole recipe, so a recipe with very many faults gets no suggestions.
constexpr std::size_t most_faults_to_advise = 16;

Faults faults_of(const Rule& rule, const Setup& setup) {
  Faults faults;
  rule.find(setup, faults);
  return faults;
}

std::vector<Diagnosis> all_faults(const Setup& setup) {
  std::vector<Diagnosis> found;
  for (const Rule& rule : rules_for(setup.trainer()).rules) {
    for (auto& fault : faults_of(rule, setup)) found.push_back({&rule, std::move(fault)});
  }
  return found;
}

struct Trial {
  Suggestion suggestion;
  std::size_t faults_left = 0;
};

std::optional<Trial> try_out(const Fix& fix, const Setup& setup, const Diagnosis& target,
                             const std::vector<Diagnosis>& before) {
  const Setup fixed = setup.with(fix);
  if (std::ranges::contains(faults_of(*target.rule, fixed), target.fault.key, &Fault::key)) return std::nullopt;
  Trial trial{{fix}};
  for (const auto& left : all_faults(fixed)) {
    const bool is_old = std::ranges::any_of(
        before, [&](const Diagnosis& old) { return old.rule == left.rule && old.fault.key == left.fault.key; });
    if (left.rule->code == activations_code) {
      trial.suggestion.crowded = !is_old;
    } else if (is_old) {
      ++trial.faults_left;
    } else {
      return std::nullopt;
    }
  }
  return trial;
}

/// The first fix that leaves the fewest faults. If memory is tight with it, also the first equal one with room.
std::vector<Trial> best_along(const Way& way, const Setup& setup, const Diagnosis& target,
                              const std::vector<Diagnosis>& before) {
  // Some faults have no fix, such as a missing path, and remain in every trial.
  const auto unavoidable = static_cast<std::size_t>(
      std::ranges::count_if(before, [](const Diagnosis& each) { return each.fault.ways.empty(); }));
  constexpr int most_passes_to_compare = 32;
  int passes = 0;
  std::vector<Trial> best;
  for (const Fix& fix : way()) {
    auto trial = try_out(fix, setup, target, before);
    if (!trial) continue;
    if (!best.empty() && trial->faults_left < best.front().faults_left) best.clear();
    const bool adds_room = !best.empty() && best.back().suggestion.crowded && !trial->suggestion.crowded &&
                           trial->faults_left == best.back().faults_left;
    if (best.empty() || adds_room) best.push_back(std::move(*trial));
    const bool is_perfect = best.back().faults_left <= unavoidable && !best.back().suggestion.crowded;
    if (is_perfect || ++passes == most_passes_to_compare) break;
  }
  return best;
}

std::vector<Suggestion> suggestions_for(const Diagnosis& target, const Setup& setup,
                                        const std::vector<Diagnosis>& before) {
  std::vector<Trial> trials;
  for (const Way& way : target.fault.ways) trials.append_range(best_along(way, setup, target, before));
  if (trials.empty()) return {};
  const auto fewest = std::ranges::min_element(trials, {}, &Trial::faults_left)->faults_left;
  std::vector<Suggestion> suggestions;
  for (auto& trial : trials) {
    const bool is_new = !std::ranges::contains(suggestions, trial.suggestion.fix, &Suggestion::fix);
    if (is_new && trial.faults_left == fewest) suggestions.push_back(std::move(trial.suggestion));
  }
  return suggestions;
}

/// Words a fix: "use" goes before numbers (16 nodes with shard_degree 4), "set" before switches (fp8 to false).
enum class Verb { use, set };

std::string worded(const Change& change, Verb verb) {
  if (verb == Verb::use && change.key == nodes_key) return amount(change.value.integer(), "node");
  return fmt::format("{}{}{}", short_name(change.key), verb == Verb::set ? " to " : " ",
                     change.value.is_text() ? change.value.text() : config::to_json(change.value));
}

std::string worded(const Suggestion& suggestion, Verb verb) {
  std::string text;
  for (std::size_t index = 0; index < suggestion.fix.size(); ++index) {
    if (index > 0) text += index == 1 && verb == Verb::use ? " with " : " and ";
    text += worded(suggestion.fix[index], verb);
  }
  return suggestion.crowded ? text + " (activations may not fit)" : text;
}

}  // namespace

std::vector<Diagnosis> diagnose(const Setup& setup) {
  auto found = all_faults(setup);
  if (found.size() > most_faults_to_advise) return found;
  for (auto& diagnosis : found) diagnosis.suggestions = suggestions_for(diagnosis, setup, found);
  return found;
}

std::string hint_for(const Diagnosis& diagnosis) {
  const Fault& fault = diagnosis.fault;
  if (diagnosis.suggestions.empty()) {
    if (!fault.hint.empty()) return fault.hint;
    return fault.ways.empty() ? "copy these sizes from the model's own configuration"
                              : "no change of one value passes every rule: change several together";
  }
  const Verb verb = diagnosis.suggestions.front().fix.front().value.is_integer() ? Verb::use : Verb::set;
  Strings choices;
  for (const auto& suggestion : diagnosis.suggestions) choices.push_back(worded(suggestion, verb));
  return (verb == Verb::use ? "use " : "set ") + join(choices, ", or ");
}

}  // namespace sortie::fit
