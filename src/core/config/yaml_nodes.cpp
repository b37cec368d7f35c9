#include "core/config/yaml_nodes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/config/yaml_advice.hpp"

namespace sortie::config {
namespace {

using Kind = YamlNode::Kind;
using Tag = YamlNode::Tag;

struct KnownTag {
  std::string_view name;
  Kind kind;
  Tag tag;
};

constexpr std::array known_tags{
    KnownTag{"!!str", Kind::scalar, Tag::text},        KnownTag{"!!int", Kind::scalar, Tag::integer},
    KnownTag{"!!float", Kind::scalar, Tag::real},      KnownTag{"!!bool", Kind::scalar, Tag::boolean},
    KnownTag{"!!null", Kind::scalar, Tag::null},       KnownTag{"!!merge", Kind::scalar, Tag::merge},
    KnownTag{"!!seq", Kind::list, Tag::none},          KnownTag{"!!map", Kind::map, Tag::none},
    KnownTag{"!!python/tuple", Kind::list, Tag::none},
};

}  // namespace

Position YamlCollector::position() const {
  const YamlNode& node = nodes_.back();
  return passage_.position(node.line, node.column, node.width);
}

void YamlCollector::fail(std::string code, std::string message, std::string hint) const {
  throw input_error(
      {.code = std::move(code), .message = std::move(message), .hint = std::move(hint), .position = position()});
}

std::uint32_t YamlCollector::add(Kind kind, YamlPlace::Mark start, YamlPlace::Mark end) {
  const auto index = static_cast<std::uint32_t>(nodes_.size());
  nodes_.push_back({.kind = kind,
                    .line = static_cast<int>(start.line) + 1,
                    .column = static_cast<int>(start.column) + 1,
                    .width = start.line == end.line ? static_cast<int>(end.column - start.column) : 1,
                    .end = index + 1});
  if (kind == Kind::list || kind == Kind::map) nodes_.back().width = 1;
  if (levels_.empty() && index > 0) {
    fail("config.several-documents", "a second YAML document starts here", "remove the `---` above, or split the file");
  }
  if (open_brackets() > shallow_brackets && ++deep_nodes_ > most_deep_nodes)
    throw limit_error(Limit::brackets, position());
  return index;
}

void YamlCollector::apply_tag(std::string_view tag) {
  if (tag.empty() || tag == "!") return;
  const std::string name = replace_all(tag, "tag:yaml.org,2002:", "!!");
  const auto* known = std::ranges::find(known_tags, name, &KnownTag::name);
  if (known == known_tags.end() || known->kind != nodes_.back().kind) {
    fail("config.bad-tag", fmt::format("the tag {} is not supported here", name),
         "put text that starts with ! in quotes; the tags for scalars are !!str, !!int, !!float, !!bool and !!null");
  }
  nodes_.back().tag = known->tag;
}

void YamlCollector::count(Extent extent) {
  if (levels_.empty()) return;
  Level& level = levels_.back();
  if (level.at_key) --extent.values;
  level.at_key = level.is_map && !level.at_key;
  level.extent.include(extent);
}

void YamlCollector::grow(const Extent& extent) {
  total_.values += extent.values - (!levels_.empty() && levels_.back().at_key ? 1 : 0);
  total_.bytes += extent.bytes;
  total_.depth = levels_.size() + extent.depth;
  total_.check(position());
}

void YamlCollector::add_scalar(const YamlPlace& place, std::string_view text, bool is_plain) {
  if (levels_.empty() && is_plain && text.empty()) return;  // an empty document, as after a last `---`
  const auto index = add(Kind::scalar, place.start, place.end);
  YamlNode& node = nodes_.back();
  node.text = std::string(text);
  node.tag = !is_plain ? Tag::text : text == "<<" ? Tag::merge : Tag::none;
  apply_tag(place.tag);
  if (is_plain) refuse_lookalikes(text, levels_.empty(), position());
  const Extent extent{.bytes = text.size()};
  if (!place.anchor.empty()) anchors_[std::string(place.anchor)] = {index, extent};
  grow(extent);
  count(extent);
}

void YamlCollector::add_alias(const YamlPlace& place, std::string_view name) {
  add(Kind::alias, place.start, place.end);
  const auto found = anchors_.find(std::string(name));
  if (found == anchors_.end()) {
    fail("config.unknown-alias", fmt::format("no anchor &{} comes before this alias", name),
         "put text that starts with * in quotes");
  }
  if (nodes_[found->second.node].end == 0) {
    fail("config.cycle", fmt::format("the alias *{} lies inside the value that it names", name), "move it outside");
  }
  nodes_.back().target = found->second.node;
  grow(found->second.extent);
  count(found->second.extent);
}

void YamlCollector::open(const YamlPlace& place, Kind kind, YamlStyle style) {
  const auto start = place.anchor.empty() && place.tag.empty() ? place.start : place.end;
  const auto index = add(kind, start, start);
  nodes_.back().end = 0;
  apply_tag(place.tag);
  if (!levels_.empty() && levels_.back().at_key) throw container_key_error(position());
  if (!place.anchor.empty()) anchors_[std::string(place.anchor)] = {.node = index};
  grow({.depth = 1});
  levels_.push_back({.node = index,
                     .anchor = std::string(place.anchor),
                     .is_map = kind == Kind::map,
                     .at_key = kind == Kind::map,
                     .brackets = open_brackets() + (style == YamlStyle::brackets ? 1 : 0)});
}

void YamlCollector::close() {
  const Level level = std::move(levels_.back());
  levels_.pop_back();
  nodes_[level.node].end = static_cast<std::uint32_t>(nodes_.size());
  if (const auto found = anchors_.find(level.anchor); found != anchors_.end() && found->second.node == level.node) {
    found->second.extent = level.extent;
  }
  count(level.extent);
}

}  // namespace sortie::config
