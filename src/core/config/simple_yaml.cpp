#include "core/config/simple_yaml.hpp"

#include <string>
#include <utility>

#include "core/config/byte_set.hpp"
#include "core/config/unicode.hpp"

namespace sortie::config {
namespace {

constexpr ByteSet space_bytes(" ");
constexpr ByteSet blank_bytes(" \n");
constexpr ByteSet anchor_bytes = ByteSet::alnum_and("_-");
constexpr ByteSet comment_bytes = ByteSet::printable_but("");
constexpr ByteSet single_quoted_bytes = ByteSet::printable_but("'");
constexpr ByteSet double_quoted_bytes = ByteSet::printable_but("\"\\");
constexpr ByteSet plain_first_bytes = ByteSet::printable_but(" :,[]{}#&*!|>'\"%@`");
// A space or a colon belongs to a plain scalar or ends it, by what comes next.
constexpr ByteSet plain_bytes = ByteSet::printable_but(" :");
constexpr ByteSet plain_bytes_in_brackets = ByteSet::printable_but(" :,[]{}?");

/// Each `read_` function is false once the text is not simple, and the scanner is then of no more use. A copy looks
/// ahead.
class SimpleScanner {
 public:
  SimpleScanner(std::string_view text, YamlCollector& collector) : text_(text), collector_(&collector) {}

  bool read_document() { return read_to_content() && !at_end() && read_block() && at_end(); }

 private:
  using Kind = YamlNode::Kind;
  using Mark = YamlPlace::Mark;

  /// The last line ends as the others do.
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\n';
  }
  [[nodiscard]] bool at_end() const { return at_ >= text_.size(); }
  [[nodiscard]] std::size_t column() const { return at_ - line_start_; }
  [[nodiscard]] Mark mark() const { return {line_, column()}; }
  [[nodiscard]] bool at_indicator(char c) const { return peek() == c && blank_bytes.has(peek(1)); }
  [[nodiscard]] bool at_bracket() const { return peek() == '[' || peek() == '{'; }
  [[nodiscard]] bool at_column(std::size_t wanted) const { return !at_end() && column() == wanted; }

  std::string_view take(const ByteSet& bytes) {
    const auto taken = bytes.start_of(text_.substr(at_));
    at_ += taken.size();
    return taken;
  }

  bool take(char c) {
    const bool found = peek() == c;
    if (found) ++at_;
    return found;
  }

  void start_next_line() {
    line_start_ = ++at_;
    ++line_;
  }

  /// Up to the end of its line.
  bool read_comment() {
    // Below and above these lie characters that libyaml refuses, or takes for the end of a line.
    constexpr char32_t lowest = 0xA0;
    constexpr char32_t highest = 0x2027;
    for (take(comment_bytes); peek() != '\n'; take(comment_bytes)) {
      std::string_view rest = text_.substr(at_);
      if (const char32_t c = take_character(rest).value_or(0); c < lowest || c > highest) return false;
      at_ = text_.size() - rest.size();
    }
    return true;
  }

  [[nodiscard]] bool at_document_marker() const {
    return column() == 0 && (text_.substr(at_).starts_with("---") || text_.substr(at_).starts_with("..."));
  }

  /// From the start or the end of a line to the next key or dash, or to the end of the text.
  bool read_to_content() {
    while (true) {
      take(space_bytes);
      if (peek() != '#' && peek() != '\n') return !at_document_marker();
      if (!read_comment()) return false;
      if (at_end()) return true;
      start_next_line();
    }
  }

  /// Takes spaces, and says whether the line holds no more than a comment after them.
  bool finishes_line() {
    take(space_bytes);
    return peek() == '\n' || (peek() == '#' && text_[at_ - 1] == ' ');
  }

  struct Scalar {
    YamlPlace place;
    std::string_view text;
    bool is_plain = true;
  };

  [[nodiscard]] bool at_plain(YamlStyle style) const {
    if (style == YamlStyle::brackets && peek() == '?') return false;
    return plain_first_bytes.has(peek()) && !at_indicator('-') && !at_indicator('?');
  }

  std::string_view take_plain(YamlStyle style) {
    const ByteSet& bytes = style == YamlStyle::brackets ? plain_bytes_in_brackets : plain_bytes;
    const std::size_t start = at_;
    while (true) {
      take(bytes);
      const std::size_t end = at_;
      const bool after_space = !take(space_bytes).empty();
      const bool at_inner_colon = peek() == ':' && bytes.has(peek(1));
      const bool at_next_word = after_space && peek() != '#' && bytes.has(peek());
      if (!at_inner_colon && !at_next_word) {
        at_ = end;
        return text_.substr(start, end - start);
      }
      ++at_;
    }
  }

  std::optional<Scalar> take_scalar(YamlStyle style) {
    Scalar scalar{.place = {.start = mark()}};
    const char first = peek();
    if (take('\'') || take('"')) {
      scalar.text = take(first == '"' ? double_quoted_bytes : single_quoted_bytes);
      scalar.is_plain = false;
      if (!take(first)) return std::nullopt;
    } else if (at_plain(style)) {
      scalar.text = take_plain(style);
    } else {
      return std::nullopt;
    }
    scalar.place.end = mark();
    return scalar;
  }

  /// With its colon.
  std::optional<Scalar> take_key(YamlStyle style) {
    const auto key = take_scalar(style);
    if (!key || key->text.size() > longest_simple_key || !at_indicator(':')) return std::nullopt;
    ++at_;
    return key;
  }

  [[nodiscard]] bool at_key() const { return SimpleScanner(*this).take_key(YamlStyle::block).has_value(); }

  bool add(const std::optional<Scalar>& scalar) {
    if (scalar) collector_->add_scalar(scalar->place, scalar->text, scalar->is_plain);
    return scalar.has_value();
  }

  bool read_brackets(std::string_view anchor) {
    const bool is_map = peek() == '{';
    const Mark start = mark();
    ++at_;
    collector_->open({.start = start, .end = mark(), .anchor = anchor}, is_map ? Kind::map : Kind::list,
                     YamlStyle::brackets);
    take(space_bytes);
    for (bool is_first = true; !take(is_map ? '}' : ']'); is_first = false) {
      if (!is_first && !take(',')) return false;
      take(space_bytes);
      if (is_map && !add(take_key(YamlStyle::brackets))) return false;
      take(space_bytes);
      if (!read_within_line(YamlStyle::brackets)) return false;
      take(space_bytes);
    }
    collector_->close();
    return true;
  }

  bool read_within_line(YamlStyle style) {
    if (at_bracket()) return read_brackets({});
    const Mark start = mark();
    if (!take('*')) return add(take_scalar(style));
    const auto name = take(anchor_bytes);
    if (!name.empty()) collector_->add_alias({.start = start, .end = mark()}, name);
    return !name.empty();
  }

  /// PyYAML folds a long plain text at a space, onto lines that are indented further than its key or dash.
  bool read_plain_lines(std::size_t indent) {
    auto scalar = take_scalar(YamlStyle::block);
    std::string folded;
    while (scalar && peek() == '\n' && !at_end()) {
      SimpleScanner next = *this;
      next.start_next_line();
      next.take(space_bytes);
      if (next.column() <= indent || !next.at_plain(YamlStyle::block)) break;
      if (folded.empty()) folded = scalar->text;
      scalar->text = folded.append(" ").append(next.take_plain(YamlStyle::block));
      *this = next;
      scalar->place.end = mark();
    }
    return add(scalar);
  }

  bool read_value_that_starts_here(std::string_view anchor, std::size_t indent) {
    if (!anchor.empty()) return at_bracket() && read_brackets(anchor);
    return at_plain(YamlStyle::block) ? read_plain_lines(indent) : read_within_line(YamlStyle::block);
  }

  /// What follows a key's colon or an item's dash. `indent` is the column of that key or dash.
  bool read_value(Kind parent, std::size_t indent) {
    const Mark after_indicator = mark();
    take(space_bytes);
    std::string_view anchor;
    if (take('&')) {
      anchor = take(anchor_bytes);
      if (anchor.empty() || !blank_bytes.has(peek())) return false;
    }
    if (finishes_line()) {
      if (!read_to_content()) return false;
      if (!at_end() && column() > indent) return read_block(anchor);
      if (parent == Kind::map && at_column(indent) && at_indicator('-')) return anchor.empty() && read_list({});
      return anchor.empty() && add(Scalar{.place = {.start = after_indicator, .end = after_indicator}});
    }
    if (parent == Kind::list && anchor.empty() && (at_indicator('-') || at_key())) return read_block();
    return read_value_that_starts_here(anchor, indent) && finishes_line() && read_to_content();
  }

  bool read_list(std::string_view anchor) {
    const std::size_t indent = column();
    collector_->open({.start = mark(), .end = mark(), .anchor = anchor}, Kind::list, YamlStyle::block);
    while (at_column(indent) && at_indicator('-')) {
      ++at_;
      if (!read_value(Kind::list, indent)) return false;
    }
    return close_block(indent);
  }

  bool read_map(std::string_view anchor) {
    const std::size_t indent = column();
    collector_->open({.start = mark(), .end = mark(), .anchor = anchor}, Kind::map, YamlStyle::block);
    while (at_column(indent)) {
      if (!add(take_key(YamlStyle::block)) || !read_value(Kind::map, indent)) return false;
    }
    return close_block(indent);
  }

  /// A line that is indented further goes on with a value, or is a mistake.
  bool close_block(std::size_t indent) {
    collector_->close();
    return at_end() || column() <= indent;
  }

  bool read_block(std::string_view anchor = {}) { return at_indicator('-') ? read_list(anchor) : read_map(anchor); }

  std::string_view text_;
  YamlCollector* collector_;
  std::size_t at_ = 0;
  std::size_t line_ = 0;
  std::size_t line_start_ = 0;
};

}  // namespace

std::optional<YamlNodes> scan_simple_yaml(const SourceText& passage) {
  // What is declined is scanned twice, which would delay the refusal of a file that is past a limit.
  constexpr std::size_t most_bytes = std::size_t{256} << 10;
  if (passage.text.size() > most_bytes) return std::nullopt;
  YamlCollector collector(passage);
  try {
    if (!SimpleScanner(passage.text, collector).read_document()) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // libyaml looks ahead, and may find another mistake first
  }
  return std::move(collector).nodes();
}

}  // namespace sortie::config
