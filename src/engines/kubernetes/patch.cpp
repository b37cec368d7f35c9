#include <algorithm>

#include "engines/kubernetes/internal.hpp"

namespace sortie::kubernetes {
namespace {

bool is_named_list(const Value& value) {
  return !value.items().empty() &&
         std::ranges::all_of(value.items(), [](const Value& item) { return item["name"].is_text(); });
}

/// One volume may be mounted at several places.
const Value& identity(const Value& item) { return item.contains("mountPath") ? item["mountPath"] : item["name"]; }

}  // namespace

void apply_patch(Value& target, const Value& patch) {
  if (patch.is_map()) {
    if (!target.is_map()) target = Value::map();
    for (const auto& entry : patch.entries()) {
      if (entry.value.is_null()) {
        target.erase(entry.key);
      } else {
        apply_patch(target.slot(entry.key), entry.value);
      }
    }
  } else if (is_named_list(patch) && is_named_list(target)) {
    for (const Value& item : patch.items()) {
      auto& items = target.mutable_items();
      const auto same = std::ranges::find(items, identity(item), identity);
      apply_patch(same == items.end() ? items.emplace_back() : *same, item);
    }
  } else if (!patch.is_null()) {
    target = patch;
  }
}

Value without_blanks(Value map) {
  for (const auto& key : map.keys()) {
    if (const Value& value = map[key]; value.is_container() ? value.size() == 0 : value.is_null()) map.erase(key);
  }
  return map.is_map() ? std::move(map) : Value::map();
}

}  // namespace sortie::kubernetes
