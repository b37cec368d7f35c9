#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/config/limits.hpp"
#include "core/config/source_text.hpp"

namespace sortie::config {

/// YAML lets a key without a `?` before it have 1,024 characters, quotes and all. This stays clear of that.
inline constexpr std::size_t longest_simple_key = 1000;

/// A scalar, alias, list or map as it was written. A container's children follow it, keys and values in turn.
struct YamlNode {
  enum class Kind : std::uint8_t { scalar, alias, list, map };
  /// `none` is an unquoted scalar without a tag, whose text decides its type.
  enum class Tag : std::uint8_t { none, text, integer, real, boolean, null, merge };

  std::string text;
  Kind kind = Kind::scalar;
  Tag tag = Tag::none;
  int line = 0;
  int column = 0;
  int width = 0;
  std::uint32_t end = 0;     ///< the first node that is not inside this one
  std::uint32_t target = 0;  ///< an alias's

  bool operator==(const YamlNode&) const = default;
};

/// The nodes of the one document, root first; none when it is empty. Aliases are not expanded, but the result is known
/// to stay within the limits when they are.
using YamlNodes = std::deque<YamlNode>;

/// How a list or a map is written: by indenting, or in brackets.
enum class YamlStyle : std::uint8_t { block, brackets };

/// Where a scanner met a node, and what stood before it. Lines and columns count from 0.
struct YamlPlace {
  struct Mark {
    std::size_t line = 0;
    std::size_t column = 0;
  };

  Mark start;
  Mark end;  ///< of a scalar or an alias, or of what opens a list or a map
  std::string_view anchor;
  std::string_view tag;
};

/// Takes nodes from a scanner in the order they are written, and holds every rule beyond syntax: tags, anchors and
/// limits. A mistake is an input Error.
class YamlCollector {
 public:
  explicit YamlCollector(const SourceText& passage) : passage_(passage) {}

  void add_scalar(const YamlPlace& place, std::string_view text, bool is_plain);
  void add_alias(const YamlPlace& place, std::string_view name);
  void open(const YamlPlace& place, YamlNode::Kind kind, YamlStyle style);
  void close();

  YamlNodes nodes() && { return std::move(nodes_); }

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
  [[nodiscard]] Position position() const;
  [[noreturn]] void fail(std::string code, std::string message, std::string hint) const;
  /// Returns the new node's index.
  std::uint32_t add(YamlNode::Kind kind, YamlPlace::Mark start, YamlPlace::Mark end);
  void apply_tag(std::string_view tag);
  /// Counts a finished node into its parent.
  void count(Extent extent);
  /// Adds what the latest node brings to the whole document.
  void grow(const Extent& extent);

  const SourceText& passage_;
  YamlNodes nodes_;
  std::vector<Level> levels_;
  std::unordered_map<std::string, Anchor> anchors_;
  Extent total_{.values = 0};
  std::size_t deep_nodes_ = 0;
};

}  // namespace sortie::config
