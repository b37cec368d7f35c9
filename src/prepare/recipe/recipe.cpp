#include "prepare/recipe/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/config/merge.hpp"
#include "core/config/path.hpp"
#include "core/config/resolve.hpp"
#include "core/config/scalar.hpp"
#include "job/placeholders.hpp"

namespace sortie::recipe {
namespace {

constexpr std::string_view key_prefix = "recipe.";

/// Whether a reference is to the recipe's own values. Many Hydra configs have a section named `paths`.
bool is_own(const Value& recipe, std::span<const std::string> steps) {
  const Value& section = recipe[steps.front()];
  return recipe.contains(steps.front()) && (steps.size() == 1 || !section.is_map() || section.contains(steps[1]));
}

Value resolve_recipe(const Value& recipe, const Value& vars, Findings& findings) {
  const auto provide = [&](std::span<const std::string> steps) -> std::optional<Value> {
    if (steps.size() == 1 && steps.front() == "base_results_dir" && recipe["base_results_dir"].is_null())
      return job::placeholder_for_name("paths.output");
    if (steps.empty() || is_own(recipe, steps)) return std::nullopt;
    if (steps.front() != "vars") return job::placeholder(steps);
    const Value* found = &vars;
    for (const auto& step : steps.subspan(1)) {
      const auto index = parse_integer(step);
      const bool is_item = index && *index >= 0 && std::cmp_less(*index, found->items().size());
      if (!found->contains(step) && !is_item) return std::nullopt;
      found = &config::lookup(*found, step);
    }
    return *found;
  };
  return config::resolve(recipe, findings, {.provide = provide, .root_aliases = {"recipes", "training"}});
}

/// Null when the recipe lacks it.
Value* find_slot(Value& root, std::string_view dotted) {
  if (dotted.empty()) return &root;
  if (root.contains(dotted)) return &root.slot(dotted);
  const std::string path = replace_all(replace_all(dotted, "[", "."), "]", "");
  const std::string step = path.substr(0, path.find('.'));
  const std::string rest = path.substr(std::min(path.size(), step.size() + 1));
  const auto index = parse_integer(step);
  if (index && *index >= 0 && std::cmp_less(*index, root.items().size()))
    return find_slot(root.mutable_items()[static_cast<std::size_t>(*index)], rest);
  return root.contains(step) ? find_slot(root.slot(step), rest) : nullptr;
}

/// Merges overrides as OmegaConf does, and also takes list items by number and dotted keys.
class Merger {
 public:
  Merger(const Value& vars, Findings& findings) : vars_(vars), findings_(findings) {}

  void apply(Value& recipe, const Value& overrides) {
    merge(recipe, overrides, "");
    if (over_references_.empty()) return;
    Findings reported_later;
    const Value resolved = resolve_recipe(recipe, vars_, reported_later);
    for (const auto& [key, over] : std::exchange(over_references_, {})) {
      Value* base = find_slot(recipe, key);
      if (base == nullptr) continue;
      const Value& target = config::lookup(resolved, key);
      *base = target.is_container() ? job::unresolved(target) : Value();
      merge(*base, over, key);
    }
  }

 private:
  void merge(Value& base, const Value& over, const std::string& key) {
    if (over.is_map() && base.text().starts_with("${")) {
      over_references_.emplace_back(key, over);  // merged later, once the reference's target is known
    } else if (over.is_map() && base.is_list()) {
      for (const auto& entry : over.entries()) merge_item(base, entry, key);
    } else if (over.is_map() && base.is_map()) {
      for (const auto& entry : over.entries()) merge_entry(base, entry, key);
    } else {
      config::merge(base, over);
    }
  }

  void merge_item(Value& list, const Value::Entry& entry, const std::string& key) {
    if (Value* item = find_slot(list, entry.key)) return merge(*item, entry.value, config::child_key(key, entry.key));
    report("recipe.no-such-item", key, entry, fmt::format("this is a list of {}", counted(list.size(), "item")),
           "items count from 0; to add one, give the whole list");
  }

  void merge_entry(Value& map, const Value::Entry& entry, const std::string& key) {
    if (map.contains(entry.key)) return merge(map.slot(entry.key), entry.value, config::child_key(key, entry.key));
    if (const auto dot = entry.key.find('.'); dot != std::string::npos && map.contains(entry.key.substr(0, dot))) {
      Value nested;
      nested.set({.key = entry.key.substr(dot + 1), .value = entry.value, .position = entry.position});
      return merge_entry(map, {.key = entry.key.substr(0, dot), .value = nested, .position = entry.position}, key);
    }
    const bool is_number = parse_integer(entry.key).has_value();
    if (const auto close = nearest(entry.key, map.keys());
        !close.empty() && !is_number && !std::ranges::contains(added_, config::child_key(key, close.front()))) {
      report("recipe.unknown-key", key, entry, "the recipe has no such key",
             fmt::format("did you mean {}? To add the key, use --allow recipe.unknown-key", close.front()));
    }
    added_.push_back(config::child_key(key, entry.key));
    map.set(entry);
  }

  void report(std::string code, const std::string& parent, const Value::Entry& entry, std::string message,
              std::string hint) {
    findings_.push_back({.code = std::move(code),
                         .key = std::string(key_prefix) + config::child_key(parent, entry.key),
                         .message = std::move(message),
                         .hint = std::move(hint),
                         .position = entry.position});
  }

  const Value& vars_;
  Findings& findings_;
  Named<Value> over_references_;
  Strings added_;
};

void remove_key(Value& recipe, const Value& written, Findings& findings) {
  const std::string dotted = replace_all(replace_all(written.text(), "[", "."), "]", "");
  const auto dot = dotted.rfind('.');
  const std::string last = dotted.substr(dot + 1);
  Value* parent = find_slot(recipe, dot == std::string::npos ? "" : dotted.substr(0, dot));
  if (parent != nullptr && parent->is_map() && parent->erase(last)) return;
  if (const Value* item =
          parent != nullptr && parent->is_list() && !last.empty() ? find_slot(*parent, last) : nullptr) {
    auto& items = parent->mutable_items();
    items.erase(items.begin() + (item - items.data()));
    return;
  }
  const auto hint = parent != nullptr ? did_you_mean(last, parent->keys()) : "";
  findings.push_back({.code = "recipe.nothing-to-delete",
                      .key = "recipe_deletions",
                      .message = "the recipe has no " + written.text(),
                      .hint = hint.empty() ? "`sortie recipes show` prints its keys" : hint,
                      .position = written.position()});
}

bool holds_token(const Value& resolved) {
  return Tokens::are_in(resolved.text()) || std::ranges::any_of(resolved.items(), holds_token) ||
         std::ranges::any_of(resolved.entries(), holds_token, &Value::Entry::value);
}

/// A stored job's `vars` hold no secrets, so a value that took one from there must read its environment variable.
void pin_tokens_from_vars(Value& written, const Value& resolved, const Tokens& tokens) {
  if (written.text().contains("${vars") && holds_token(resolved)) {
    written = job::unresolved(tokens.reveal_references(resolved));
    return;
  }
  for (const auto& key : written.keys()) pin_tokens_from_vars(written.slot(key), resolved[key], tokens);
  for (std::size_t index = 0; index < written.items().size(); ++index)
    pin_tokens_from_vars(written.mutable_items()[index], resolved.item(index), tokens);
}

}  // namespace

Recipe::Recipe(Found found, const Changes& changes, Findings& findings)
    : found_(std::move(found)), vars_(changes.vars) {
  if (changes.overrides.is_map()) Merger(vars_, findings).apply(found_.content, changes.overrides);
  if (changes.deletions.is_text()) remove_key(found_.content, changes.deletions, findings);
  for (const Value& key : changes.deletions.items()) remove_key(found_.content, key, findings);
  tokens_.take_from(found_.content, false);
  config::warn_of_changed_scalars(found_.content, "recipe", findings);
  resolve(findings);
}

void Recipe::resolve(Findings& findings) {
  Findings own;
  resolved_ = resolve_recipe(found_.content, vars_, own);
  tokens_.take_from(resolved_, true);
  for (Finding& finding : own) {
    finding.key.insert(0, key_prefix);
    findings.push_back(std::move(finding));
  }
}

void Recipe::set(const Named<Value>& values) {
  if (values.empty()) return;
  Findings reported_before;
  for (auto [dotted, over] : values) {
    for (Strings steps = split(dotted, '.'); !steps.empty(); steps.pop_back())
      over = Value::map({{steps.back(), over}});
    Merger(vars_, reported_before).apply(found_.content, over);
  }
  resolve(reported_before);
}

const Value& Recipe::at(std::string_view dotted) const { return config::lookup(resolved_, dotted); }

Value Recipe::readable() const { return job::readable(tokens_.reveal_references(resolved_)); }

Value Recipe::merged() const {
  Value content = found_.content;
  tokens_.conceal(content);
  pin_tokens_from_vars(content, resolved_, tokens_);
  return content;
}

void Recipe::locate(Findings& findings) const {
  for (Finding& finding : findings) {
    if (finding.position.source || !finding.key.starts_with(key_prefix)) continue;
    finding.position = config::position_of(resolved_, finding.key.substr(key_prefix.size()));
  }
}

}  // namespace sortie::recipe
