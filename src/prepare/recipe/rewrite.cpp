#include <fmt/format.h>

#include <algorithm>

#include "core/config/path.hpp"
#include "prepare/recipe/steps.hpp"

namespace sortie::recipe {
namespace {

/// Places the keys that the family adds at the recipe's name, so that findings point into the user's file.
void place_all(Value& value, const Position& position) {
  if (!value.position().source || value.position().source->folder.empty()) value.place(position);
  if (value.is_list()) {
    for (Value& item : value.mutable_items()) place_all(item, position);
  }
  for (Value::Entry entry : Value::Entries(value.entries())) {
    entry.position = position;
    place_all(value.set(std::move(entry)), position);
  }
}

bool is_same_item(const Value& one, const Value& other) {
  if (!one.is_map()) return false;
  return one == other || std::ranges::any_of(Strings{"name", "mount"}, [&](const auto& key) {
           return one.contains(key) && one[key] == other[key];
         });
}

/// Joins the family's list and the user's. The user's `setup` goes first, since it may choose the interpreter.
Value joined_lists(const Value& ours, const Value& users, std::string_view key) {
  const Value::List given = users.is_list() ? users.items() : Value::List{users};
  Value::List items = ours.items();
  std::erase_if(items, [&](const Value& item) {
    return std::ranges::any_of(
        given, [&](const Value& other) { return is_same_item(item, other) || (key != "args" && item == other); });
  });
  items.insert_range(key == "setup" ? items.begin() : items.end(), given);
  Value list = std::move(items);
  list.place(users.position());
  return list;
}

void merge_under(Value& users, const Value& ours) {
  for (const auto& entry : ours.entries()) {
    const Value& given = users[entry.key];
    if (given.is_null()) {
      users.set(entry);
    } else if (given.is_map() && entry.value.is_map() && entry.key != "distribution") {
      merge_under(users.slot(entry.key), entry.value);
    } else if (entry.value.is_list() && !given.is_map()) {
      users.set(entry.key, joined_lists(entry.value, given, entry.key));
    }
  }
}

void impose(Value& users, const Value& fixed, const std::string& parent, std::string_view family, Findings& findings) {
  for (const auto& entry : fixed.entries()) {
    const auto key = config::child_key(parent, entry.key);
    const Value& given = users[entry.key];
    if (entry.value.is_map()) {
      if (given.is_null() || given.is_map()) impose(users.slot(entry.key), entry.value, key, family, findings);
      continue;
    }
    if (!given.is_null() && given != entry.value) {
      findings.push_back({.severity = Severity::note,
                          .code = "recipe.fixed-key",
                          .key = key,
                          .message = fmt::format("{} always runs as {}", title_of(family), entry.value.text()),
                          .position = given.position()});
    }
    users.set(entry);
  }
}

Strings keys_to_drop(const Subject& subject, const Program& program) {
  if (program.is_the_jobs_own) return {};
  Strings dropped{"entry_point", "module", "command", "hyperparameters"};
  if (subject.on_sagemaker()) dropped.append_range(Strings{"distribution", "argument_style"});
  if (program.is_the_images_own())
    dropped.append_range(Strings{"source_dir", "dependencies", "requirements", "git_config", "distribution"});
  return dropped;
}

}  // namespace

void rewrite_document(Value& document, Value keys, const Subject& subject, const Program& program, Findings& findings) {
  for (const auto& key : keys_to_drop(subject, program)) {
    if (document[key].is_null()) continue;
    const bool is_program = key == "entry_point" || key == "module";
    findings.push_back(
        {.severity = Severity::warning,
         .code = "recipe.unused-key",
         .key = key,
         .message = fmt::format("not used: a recipe for {} decides how it starts", title_of(subject.route.family)),
         .hint = is_program && !subject.is_channel_form()
                     ? "for a script of your own in source_dir, write `git: {entry_script: FILE, use_default: false}`"
                     : "leave it out; the recipe's values go under recipe_overrides",
         .position = document.entry(key)->position});
    document.erase(key);
  }
  const Position position = document["training_recipe"].position();
  Value fixed = subject.row["fixed"];
  place_all(keys, position);
  place_all(fixed, position);
  impose(document, fixed, "", subject.route.family, findings);
  merge_under(document, keys);
}

}  // namespace sortie::recipe
