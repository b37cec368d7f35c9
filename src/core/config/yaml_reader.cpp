#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "core/config/scalar.hpp"
#include "core/config/source_text.hpp"
#include "core/config/yaml_nodes.hpp"

namespace sortie::config {
namespace {

using Kind = YamlNode::Kind;
using Tag = YamlNode::Tag;

/// The way from the root to the value being built. It becomes a dotted key only for an error.
struct Trail {
  const Trail* parent = nullptr;
  const std::string* key = nullptr;
  std::size_t index = 0;
};

std::string dotted(const Trail* trail) {
  if (trail == nullptr) return {};
  const std::string parent = dotted(trail->parent);
  return trail->key != nullptr ? child_key(parent, *trail->key) : item_key(parent, trail->index);
}

std::optional<Value> tagged_scalar(const YamlNode& node) {
  if (node.tag == Tag::text || node.tag == Tag::merge) return Value(node.text);
  if (node.tag == Tag::null) return Value();
  Value value = yaml_scalar(node.text);
  if ((node.tag == Tag::integer && value.is_integer()) || (node.tag == Tag::boolean && value.is_boolean())) {
    return value;
  }
  if (node.tag != Tag::real) return std::nullopt;
  if (const auto real = parse_real(node.text)) return Value(*real);
  if (value.is_number()) return Value(value.number());
  return std::nullopt;
}

class YamlBuilder {
 public:
  explicit YamlBuilder(const SourceText& input) : input_(input), nodes_(scan_yaml(input)) {}

  Value root() { return nodes_.empty() ? Value() : build(0, nullptr); }

 private:
  [[nodiscard]] Position position(std::size_t index) const {
    const YamlNode& node = nodes_[index];
    return input_.position(node.line, node.column, node.width);
  }

  Value build(std::size_t index, const Trail* trail) {
    const YamlNode& node = nodes_[index];
    Value value = node.kind == Kind::scalar  ? build_scalar(index, trail)
                  : node.kind == Kind::alias ? build(node.target, trail)
                  : node.kind == Kind::list  ? build_list(index, trail)
                                             : build_map(index, trail);
    const bool starts_at_key = node.kind == Kind::map && node.end > index + 1 && nodes_[index + 1].line == node.line &&
                               nodes_[index + 1].column == node.column;
    value.place(position(starts_at_key ? index + 1 : index));
    return value;
  }

  Value build_scalar(std::size_t index, const Trail* trail) {
    if (nodes_[index].tag == Tag::none) return yaml_scalar(nodes_[index].text);
    if (auto value = tagged_scalar(nodes_[index])) return std::move(*value);
    throw input_error({.code = "config.bad-tag",
                       .key = dotted(trail),
                       .message = fmt::format("'{}' is not of the type that its tag names", nodes_[index].text),
                       .hint = "correct the value, or remove the tag",
                       .position = position(index)});
  }

  Value build_list(std::size_t index, const Trail* trail) {
    Value::List items;
    for (auto at = index + 1; at < nodes_[index].end; at = nodes_[at].end) {
      const Trail step{.parent = trail, .index = items.size()};
      items.push_back(build(at, &step));
    }
    return items;
  }

  Value::Entry build_key(std::size_t index, const Trail* trail) {
    const Value key = build(index, trail);
    if (key.is_container()) throw container_key_error(key.position());
    if (key.is_text()) return {.key = key.text(), .position = key.position()};
    const std::string shown = replace_all(to_json(key), "\"", "");
    return {.key = shown, .position = key.position(), .key_spelling = key.spelling().empty() ? shown : key.spelling()};
  }

  /// Of several maps after `<<`, the earlier wins.
  void inherit(Value& inherited, std::size_t index, const Trail* trail) {
    Value::List maps;
    if (Value named = build(index, trail); named.is_list()) {
      maps = std::move(named.mutable_items());
    } else {
      maps.push_back(std::move(named));
    }
    for (; !maps.empty(); maps.pop_back()) {
      if (!maps.back().is_map()) {
        throw input_error({.code = "config.bad-merge",
                           .key = dotted(trail),
                           .message = fmt::format("<< merges maps, and this is {}", describe(maps.back().kind())),
                           .hint = "write <<: *name or <<: [*first, *second], where each anchor names a map",
                           .position = position(index)});
      }
      for (const auto& entry : maps.back().entries()) inherited.set(entry);
    }
  }

  Value build_map(std::size_t index, const Trail* trail) {
    Value own = Value::map();
    Value inherited;
    for (auto at = index + 1; at < nodes_[index].end; at = nodes_[at + 1].end) {
      if (nodes_[at].tag == Tag::merge) {
        inherit(inherited, at + 1, trail);
        continue;
      }
      Value::Entry entry = build_key(at, trail);
      const Trail step{.parent = trail, .key = &entry.key};
      if (const auto* first = own.entry(entry.key))
        throw duplicate_key_error(dotted(&step), first->position, entry.position);
      entry.value = build(at + 1, &step);
      own.set(std::move(entry));
    }
    if (inherited.is_null()) return own;
    for (const auto& entry : own.entries()) inherited.set(entry);
    return inherited;
  }

  const SourceText& input_;
  YamlNodes nodes_;
};

}  // namespace

Value read_yaml(const SourceText& input) { return YamlBuilder(input).root(); }

}  // namespace sortie::config
