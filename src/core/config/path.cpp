#include "core/config/path.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace sortie::config {
namespace {

constexpr auto npos = std::string_view::npos;

/// The size of the first step of a key that does not start with a bracket.
std::size_t step_size(const Value& parent, std::string_view dotted) {
  const auto shortest = std::min({dotted.find('.'), dotted.find('['), dotted.size()});
  for (auto end = dotted.size(); end > shortest && parent.is_map(); --end) {
    const bool ends_step = end == dotted.size() || dotted[end] == '.' || dotted[end] == '[';
    if (ends_step && parent.contains(dotted.substr(0, end))) return end;
  }
  return shortest;
}

struct Found {
  const Value* value = nullptr;  ///< null when absent
  const Position* position = nullptr;
  const Position* key_position = nullptr;
};

Found find(const Value& root, std::string_view dotted) {
  Found found{&root, &root.position(), &root.position()};
  while (!dotted.empty()) {
    const Value& parent = *std::exchange(found.value, nullptr);
    const auto step = take_step(parent, dotted);
    if (!step) break;
    const auto* entry = parent.entry(*step);
    const auto index = index_in(parent, *step);
    if (entry == nullptr && !index) break;
    found.value = entry != nullptr ? &entry->value : &parent.item(*index);
    if (found.value->position().source) found.position = &found.value->position();
    const Position& key = entry != nullptr && entry->position.source ? entry->position : found.value->position();
    if (key.source) found.key_position = &key;
  }
  return found;
}

}  // namespace

std::optional<std::string_view> take_step(const Value& parent, std::string_view& dotted) {
  std::string_view step = dotted.substr(0, step_size(parent, dotted));
  std::string_view rest = dotted.substr(step.size());
  if (const auto close = dotted.find(']'); step.empty() && dotted.starts_with('[') && close != npos) {
    step = dotted.substr(1, close - 1);
    rest = dotted.substr(close + 1);
  }
  if (step.empty() || rest == "." || (!rest.empty() && !rest.starts_with('.') && !rest.starts_with('[')))
    return std::nullopt;
  dotted = rest.substr(rest.starts_with('.') ? 1 : 0);
  return step;
}

std::optional<std::size_t> index_in(const Value& list, std::string_view step) {
  const auto index = parse_integer(step).value_or(-1);
  if (index < 0 || std::cmp_greater_equal(index, list.items().size())) return std::nullopt;
  return index;
}

const Value& lookup(const Value& root, std::string_view dotted) {
  static const Value absent;
  const Value* found = find(root, dotted).value;
  return found != nullptr ? *found : absent;
}

Position position_of(const Value& root, std::string_view dotted) { return *find(root, dotted).position; }
Position key_position_of(const Value& root, std::string_view dotted) { return *find(root, dotted).key_position; }

void extend_key(std::string& dotted, std::string_view key) {
  if (!dotted.empty()) dotted += '.';
  dotted += key;
}

std::string child_key(std::string_view parent, std::string_view key) {
  std::string dotted(parent);
  extend_key(dotted, key);
  return dotted;
}

std::string item_key(std::string_view parent, std::size_t index) {
  return std::string(parent) + "[" + std::to_string(index) + "]";
}

}  // namespace sortie::config
