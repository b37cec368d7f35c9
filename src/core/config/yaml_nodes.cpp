#include "core/config/yaml_nodes.hpp"

#include <fmt/format.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <new>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/config/limits.hpp"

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

std::string_view view(const yaml_char_t* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }

/// Turns libyaml's events into nodes.
class Scanner {
 public:
  explicit Scanner(const SourceText& input) : input_(input) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(input.text.data()),
                                 input.text.size());
  }
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  ~Scanner() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  YamlNodes scan() {
    while (event_.type != YAML_STREAM_END_EVENT) {
      yaml_event_delete(&event_);
      if (yaml_parser_parse(&parser_, &event_) == 0) throw syntax_error(input_, parser_);
      if (event_.type == YAML_SCALAR_EVENT) {
        add_scalar();
      } else if (event_.type == YAML_ALIAS_EVENT) {
        add_alias(view(event_.data.alias.anchor));
      } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
        const auto& list = event_.data.sequence_start;
        open(Kind::list, view(list.anchor), view(list.tag), list.style == YAML_FLOW_SEQUENCE_STYLE);
      } else if (event_.type == YAML_MAPPING_START_EVENT) {
        const auto& map = event_.data.mapping_start;
        open(Kind::map, view(map.anchor), view(map.tag), map.style == YAML_FLOW_MAPPING_STYLE);
      } else if (event_.type == YAML_SEQUENCE_END_EVENT || event_.type == YAML_MAPPING_END_EVENT) {
        close();
      }
    }
    return std::move(nodes_);
  }

 private:
  struct Anchor {
    std::uint32_t node = 0;
    Extent extent;
  };
  struct Level {
    std::uint32_t node = 0;
    std::string anchor;
    Extent extent{.depth = 1};
    bool is_map = false;
    bool at_key = false;
    std::size_t brackets = 0;  ///< that are open here
  };

  [[nodiscard]] std::size_t open_brackets() const { return levels_.empty() ? 0 : levels_.back().brackets; }

  /// Of the latest node.
  [[nodiscard]] Position position() const {
    const YamlNode& node = nodes_.back();
    return input_.position(node.line, node.column, node.width);
  }

  [[noreturn]] void fail(std::string code, std::string message, std::string hint) const {
    throw input_error(
        {.code = std::move(code), .message = std::move(message), .hint = std::move(hint), .position = position()});
  }

  /// Returns the new node's index.
  std::uint32_t add(Kind kind, const yaml_mark_t& start, const yaml_mark_t& end) {
    const auto index = static_cast<std::uint32_t>(nodes_.size());
    nodes_.push_back({.kind = kind,
                      .line = static_cast<int>(start.line) + 1,
                      .column = static_cast<int>(start.column) + 1,
                      .width = start.line == end.line ? static_cast<int>(end.column - start.column) : 1,
                      .end = index + 1});
    if (kind == Kind::list || kind == Kind::map) nodes_.back().width = 1;
    if (levels_.empty() && index > 0) {
      fail("config.several-documents", "a second YAML document starts here",
           "remove the `---` above, or split the file");
    }
    if (open_brackets() > shallow_brackets && ++deep_nodes_ > most_deep_nodes)
      throw limit_error(Limit::brackets, position());
    return index;
  }

  void apply_tag(std::string_view tag) {
    if (tag.empty() || tag == "!") return;
    const std::string name = replace_all(tag, "tag:yaml.org,2002:", "!!");
    const auto* known = std::ranges::find(known_tags, name, &KnownTag::name);
    if (known == known_tags.end() || known->kind != nodes_.back().kind) {
      fail("config.bad-tag", fmt::format("the tag {} is not supported here", name),
           "put text that starts with ! in quotes; the tags for scalars are !!str, !!int, !!float, !!bool and !!null");
    }
    nodes_.back().tag = known->tag;
  }

  /// Counts a finished node into its parent.
  void count(Extent extent) {
    if (levels_.empty()) return;
    Level& level = levels_.back();
    if (level.at_key) --extent.values;
    level.at_key = level.is_map && !level.at_key;
    level.extent.include(extent);
  }

  /// Counts the latest node into the whole document, and checks the limits.
  void grow(const Extent& extent) {
    total_.values += extent.values - (!levels_.empty() && levels_.back().at_key ? 1 : 0);
    total_.bytes += extent.bytes;
    total_.depth = levels_.size() + extent.depth;
    total_.check(position());
  }

  void add_scalar() {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const bool is_plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (levels_.empty() && is_plain && text.empty()) return;  // an empty document, as after a last `---`
    const auto index = add(Kind::scalar, event_.start_mark, event_.end_mark);
    YamlNode& node = nodes_.back();
    node.text = std::string(text);
    node.tag = !is_plain ? Tag::text : text == "<<" ? Tag::merge : Tag::none;
    apply_tag(view(scalar.tag));
    if (is_plain) refuse_lookalikes(text, levels_.empty(), position());
    const Extent extent{.bytes = text.size()};
    if (scalar.anchor != nullptr) anchors_[std::string(view(scalar.anchor))] = {index, extent};
    grow(extent);
    count(extent);
  }

  void add_alias(std::string_view name) {
    add(Kind::alias, event_.start_mark, event_.end_mark);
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

  void open(Kind kind, std::string_view anchor, std::string_view tag, bool in_brackets) {
    const auto start = anchor.empty() && tag.empty() ? event_.start_mark : event_.end_mark;
    const auto index = add(kind, start, start);
    nodes_.back().end = 0;
    apply_tag(tag);
    if (!levels_.empty() && levels_.back().at_key) throw container_key_error(position());
    if (!anchor.empty()) anchors_[std::string(anchor)] = {.node = index};
    grow({.depth = 1});
    levels_.push_back({.node = index,
                       .anchor = std::string(anchor),
                       .is_map = kind == Kind::map,
                       .at_key = kind == Kind::map,
                       .brackets = open_brackets() + (in_brackets ? 1 : 0)});
  }

  void close() {
    const Level level = std::move(levels_.back());
    levels_.pop_back();
    nodes_[level.node].end = static_cast<std::uint32_t>(nodes_.size());
    if (const auto found = anchors_.find(level.anchor); found != anchors_.end() && found->second.node == level.node) {
      found->second.extent = level.extent;
    }
    count(level.extent);
  }

  const SourceText& input_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  YamlNodes nodes_;
  std::vector<Level> levels_;
  std::unordered_map<std::string, Anchor> anchors_;
  Extent total_{.values = 0};
  std::size_t deep_nodes_ = 0;
};

}  // namespace

YamlNodes scan_yaml(const SourceText& input) { return input.text.empty() ? YamlNodes() : Scanner(input).scan(); }

}  // namespace sortie::config
