#include "config/yaml_events.hpp"

#include <fmt/format.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <new>
#include <unordered_map>

#include "base/text.hpp"
#include "config/limits.hpp"
#include "config/yaml_advice.hpp"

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

/// libyaml's parser and its latest event.
class Events {
 public:
  explicit Events(const Passage& passage) : passage_(passage) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(passage.text.data()),
                                 passage.text.size());
  }
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  const yaml_event_t& next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) fail();
    return event_;
  }

 private:
  [[noreturn]] void fail() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    if (parser_.error == YAML_READER_ERROR) {
      throw input_error(
          {.code = "config.encoding",
           .message = fmt::format("YAML does not allow the invisible character U+{:04X}", parser_.problem_value),
           .hint = R"(delete it, or write it as an escape in double quotes, such as "\e")",
           .position = passage_.position_at(parser_.problem_offset)});
    }
    throw syntax_error(passage_, {.problem = parser_.problem,
                                  .context = parser_.context == nullptr ? "" : parser_.context,
                                  .line = static_cast<int>(parser_.problem_mark.line) + 1,
                                  .column = static_cast<int>(parser_.problem_mark.column) + 1,
                                  .context_line = static_cast<int>(parser_.context_mark.line) + 1,
                                  .context_column = static_cast<int>(parser_.context_mark.column) + 1});
  }

  const Passage& passage_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

class Scanner {
 public:
  explicit Scanner(const Passage& passage) : passage_(passage) {}

  std::deque<YamlNode> scan() {
    Events events(passage_);
    while (true) {
      const yaml_event_t& event = events.next();
      if (event.type == YAML_STREAM_END_EVENT) return std::move(nodes_);
      if (event.type == YAML_SCALAR_EVENT) add_scalar(event);
      if (event.type == YAML_ALIAS_EVENT) add_alias(event);
      if (event.type == YAML_SEQUENCE_START_EVENT) {
        const auto& start = event.data.sequence_start;
        open(event, Kind::list, view(start.anchor), view(start.tag), start.style == YAML_FLOW_SEQUENCE_STYLE);
      }
      if (event.type == YAML_MAPPING_START_EVENT) {
        const auto& start = event.data.mapping_start;
        open(event, Kind::map, view(start.anchor), view(start.tag), start.style == YAML_FLOW_MAPPING_STYLE);
      }
      if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT) close();
    }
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
    bool at_key = false;
    std::size_t brackets = 0;  ///< that are open here
  };

  [[nodiscard]] std::size_t open_brackets() const { return levels_.empty() ? 0 : levels_.back().brackets; }

  [[nodiscard]] Position position() const {
    const YamlNode& node = nodes_.back();
    return passage_.position(node.line, node.column, node.width);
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
    level.at_key = nodes_[level.node].kind == Kind::map && !level.at_key;
    level.extent.include(extent);
  }

  /// Adds what the latest node brings to the whole document.
  void grow(const Extent& extent) {
    total_.values += extent.values - (!levels_.empty() && levels_.back().at_key ? 1 : 0);
    total_.bytes += extent.bytes;
    total_.depth = levels_.size() + extent.depth;
    total_.check(position());
  }

  void add_scalar(const yaml_event_t& event) {
    const auto& scalar = event.data.scalar;
    const bool plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (levels_.empty() && plain && scalar.length == 0) return;  // an empty document, as after a last `---`
    const auto index = add(Kind::scalar, event.start_mark, event.end_mark);
    YamlNode& node = nodes_.back();
    node.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    node.tag = !plain ? Tag::text : node.text == "<<" ? Tag::merge : Tag::none;
    apply_tag(view(scalar.tag));
    if (plain) refuse_lookalikes(node.text, levels_.empty(), position());
    const Extent extent{.bytes = scalar.length};
    if (scalar.anchor != nullptr) anchors_[std::string(view(scalar.anchor))] = {index, extent};
    grow(extent);
    count(extent);
  }

  void add_alias(const yaml_event_t& event) {
    add(Kind::alias, event.start_mark, event.end_mark);
    const std::string name(view(event.data.alias.anchor));
    const auto found = anchors_.find(name);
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

  void open(const yaml_event_t& event, Kind kind, std::string_view anchor, std::string_view tag, bool in_brackets) {
    const yaml_mark_t& start = anchor.empty() && tag.empty() ? event.start_mark : event.end_mark;
    const auto index = add(kind, start, start);
    nodes_.back().end = 0;
    apply_tag(tag);
    if (!levels_.empty() && levels_.back().at_key) throw container_key_error(position());
    if (!anchor.empty()) anchors_[std::string(anchor)] = {.node = index};
    grow({.depth = 1});
    levels_.push_back({.node = index,
                       .anchor = std::string(anchor),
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

  const Passage& passage_;
  std::deque<YamlNode> nodes_;
  std::vector<Level> levels_;
  std::unordered_map<std::string, Anchor> anchors_;
  Extent total_{.values = 0};
  std::size_t deep_nodes_ = 0;
};

}  // namespace

std::deque<YamlNode> scan_yaml(const Passage& passage) {
  if (passage.text.empty()) return {};
  return Scanner(passage).scan();
}

}  // namespace sortie::config
