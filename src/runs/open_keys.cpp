#include "runs/open_keys.hpp"

#include <algorithm>
#include <array>

#include "core/config/path.hpp"
#include "job/placeholders.hpp"

namespace sortie::runs {
namespace {

constexpr std::array keys_for_the_script{"hyperparameters", "vars",        "args",
                                         "command",         "environment", "recipe_overrides"};

bool is_for_the_script(const std::string& key) {
  return std::ranges::any_of(keys_for_the_script, [&](const char* top) { return is_within(key, top) && key != top; });
}

std::string full_key(const search::Dimension& dimension) {
  constexpr std::string_view short_form = "recipe.";
  const std::string& key = dimension.key;
  return key.starts_with(short_form) ? "recipe_overrides." + key.substr(short_form.size()) : key;
}

/// The job with a marker in place of each key's value, which shows up wherever that value is used.
prepare::Loaded load_with_markers(prepare::Request job, const Strings& keys) {
  Value& markers = job.origin.changes.emplace_back(Value::map());
  for (const auto& key : keys) markers.set(key, job::placeholder_for_name(key));
  return prepare::load(job);
}

Value users_of(const Strings& keys, Value document) {
  Value users = Value::map();
  for (const auto& key : keys) {
    const std::string marker = job::placeholder_for_name(key);
    const auto note = [&](const std::string& text, const std::string& holder) {
      if (&config::lookup(document, holder) != &config::lookup(document, key)) users.set(holder, text);
      return text;
    };
    job::rewrite_texts(document, note, marker);
  }
  return users;
}

bool can_stay_open(const search::Dimension& dimension, const prepare::Request& job) {
  const std::string key = full_key(dimension);
  // A map would be merged with the one that was drawn.
  if (!is_for_the_script(key) || std::ranges::any_of(dimension.values, &Value::is_map)) return false;
  const prepare::Loaded marked = load_with_markers(job, {key});
  const Strings users = users_of({key}, marked.document).keys();
  if (has_errors(marked.findings) || !std::ranges::all_of(users, is_for_the_script)) return false;
  // In `${vars.sizes.${vars.model}}` the value picks another, and does not show up.
  const auto carries_it = [&](const std::string& named) { return named == key || std::ranges::contains(users, named); };
  return std::ranges::all_of(marked.references, [&](const auto& reference) {
    return std::ranges::none_of(reference.second, carries_it) || carries_it(reference.first);
  });
}

}  // namespace

void refuse_unused_variables(const search::Space& space, const prepare::Request& job, Findings& findings) {
  const prepare::Loaded loaded = prepare::load(job);
  // A recipe's references are resolved later.
  if (has_errors(loaded.findings) || loaded.document.contains("training_recipe")) return;
  Strings used;
  for (const auto& [holder, named] : loaded.references) used.append_range(named);
  for (const search::Dimension& dimension : space.dimensions) {
    const auto reads_it = [&](const std::string& key) {
      return is_within(key, dimension.key) || is_within(dimension.key, key);
    };
    if (!is_within(dimension.key, "vars") || std::ranges::any_of(used, reads_it)) continue;
    const std::string nearest = did_you_mean(dimension.key, used);
    findings.push_back(
        {.code = "search.unused",
         .key = config::child_key("sweep.search", dimension.key),
         .message = "nothing refers to this variable, so it would change no job",
         .hint = nearest.empty() ? "to give the script an argument, search hyperparameters.NAME" : nearest,
         .position = dimension.position});
  }
}

void settle_keys_needed_at_launch(search::Space& space, const prepare::Request& job, Findings& findings) {
  if (has_errors(prepare::load(job).findings)) return;  // Planning reports them.
  for (search::Dimension& dimension : space.dimensions) {
    dimension.is_open = can_stay_open(dimension, job);
    if (dimension.is_open) continue;
    findings.push_back({.severity = Severity::note,
                        .code = "search.drawn-at-launch",
                        .key = config::child_key("sweep.search", dimension.key),
                        .message = "the jobs cannot be prepared without this key, so its values are spread evenly now",
                        .hint = "the search still learns what it does, and chooses the other keys to suit it",
                        .position = dimension.position});
  }
}

Value made_of_open_keys(const search::Space& space, const prepare::Request& job) {
  Strings keys;
  for (const search::Dimension& dimension : space.dimensions) {
    if (dimension.is_open) keys.push_back(full_key(dimension));
  }
  return job::unresolved(users_of(keys, load_with_markers(job, keys).document));
}

}  // namespace sortie::runs
