#include "job/instance_names.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/catalog/instances.hpp"
#include "core/config/path.hpp"
#include "job/placeholders.hpp"

namespace sortie::job {
namespace {

/// A number that stands where text is wanted keeps its spelling. Empty for null, a list or a map.
const std::string& written(const Value& value) { return value.is_text() ? value.text() : value.spelling(); }

/// `ml.FAMILY.SIZE` for a type in any case, with or without `ml.`, or for a family that has one size.
std::string full_instance_type(std::string_view name) {
  const auto type = lower(name);
  if (const auto* instance = catalog::only_size_of(type)) return std::string(instance->type);
  if (catalog::family_of(type).empty()) return std::string(name);
  return type.starts_with("ml.") ? type : "ml." + type;
}

std::string hint_for_malformed(const std::string& type, const std::string& nearest_type, const Value& aliases) {
  Strings sizes;
  Strings short_names = aliases.keys();
  for (const auto& instance : catalog::all_instances()) {
    if (instance.family == type || type == fmt::format("ml.{}", instance.family)) sizes.emplace_back(instance.type);
    if (catalog::only_size_of(instance.family) != nullptr) short_names.emplace_back(instance.family);
  }
  if (!sizes.empty()) return "this family has several sizes: " + join(sizes, ", ");
  std::erase(short_names, type);
  if (auto hint = did_you_mean(type, short_names); !hint.empty()) return hint;
  if (!nearest_type.empty()) return "did you mean " + nearest_type + "?";
  return "write ml.FAMILY.SIZE or a name from instance_aliases; `sortie instances` lists the types";
}

void judge(const std::string& name, const std::string& type, const std::string& key, const Value& aliases,
           Findings& findings) {
  using enum catalog::InstanceVerdict::Kind;
  const auto [kind, nearest_type] = catalog::judge_instance(type);
  if (kind == known || means_this_machine(type)) return;
  const std::string shown = type.empty() ? "an empty text" : type;
  const auto subject = readable(aliases.contains(name) ? fmt::format("{} stands for {}, which", name, shown) : shown);
  const auto guess = nearest_type.empty() ? "" : "did you mean " + nearest_type + "?";
  if (kind == unlisted) {
    findings.push_back({Severity::warning, "instance.unlisted-type", key,
                        subject.text() + " is not in Sortie's catalog, so its devices and memory are unknown", guess});
    return;
  }
  findings.push_back({Severity::error, "instance.unknown-type", key, subject.text() + " is not an instance type",
                      kind == typo ? guess : hint_for_malformed(type, nearest_type, aliases)});
}

void settle(Value& owner, std::string_view member, const std::string& key, const Value& aliases, Findings& findings) {
  const Value& given = owner[member];
  if (given.is_null() || given.is_container()) return;
  const std::string name = written(given);
  // An alias of the wrong shape is reported with the other shapes.
  if (aliases[name].is_container()) return;
  Value type = full_instance_type(aliases[name].is_null() ? name : written(aliases[name]));
  judge(name, type.text(), key, aliases, findings);
  type.place(given.position());
  owner.slot(member) = std::move(type);
}

}  // namespace

bool means_this_machine(std::string_view type) { return type == "local" || type == "local_gpu"; }

void settle_instance_names(Value& document, Findings& findings) {
  const Value aliases = document["instance_aliases"];
  for (const char* key : {"instance_type", "train_instance_type"}) settle(document, key, key, aliases, findings);
  if (!document["instance_groups"].is_list()) return;
  auto& groups = document.slot("instance_groups").mutable_items();
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const auto key = config::child_key(config::item_key("instance_groups", index), "instance_type");
    settle(groups[index], "instance_type", key, aliases, findings);
  }
}

std::set<std::string> instance_types_in(Value document) {
  Findings reported_on_loading;
  settle_instance_names(document, reported_on_loading);
  std::set<std::string> types{document["instance_type"].text(), document["train_instance_type"].text()};
  for (const Value& group : document["instance_groups"].items()) types.insert(group["instance_type"].text());
  types.erase("");
  return types;
}

}  // namespace sortie::job
