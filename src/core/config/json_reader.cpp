#include <nlohmann/json.hpp>

#include <limits>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/config/json.hpp"
#include "core/config/limits.hpp"
#include "core/config/path.hpp"
#include "core/config/source_text.hpp"

namespace sortie::config {
namespace {

struct Token {
  std::string_view text;
  Position position;
};

/// Finds the token behind each SAX event, which comes without a position. The parser has accepted the token already.
class TokenCursor {
 public:
  explicit TokenCursor(const SourceText& input) : input_(input), rest_(input.text) {}

  Token next() {
    for (; std::string_view(" \t\r\n,:").contains(rest_.front()); rest_.remove_prefix(1)) {
      line_ += rest_.front() == '\n' ? 1 : 0;
      column_ = rest_.front() == '\n' ? 1 : column_ + 1;
    }
    const auto text = rest_.substr(0, token_size());
    const auto width = static_cast<int>(character_count(text));
    rest_.remove_prefix(text.size());
    return {text, input_.position(line_, std::exchange(column_, column_ + width), width)};
  }

 private:
  [[nodiscard]] std::size_t token_size() const {
    if (std::string_view("[]{}").contains(rest_.front())) return 1;
    if (rest_.front() != '"') return rest_.find_first_of(" \t\r\n,]}");
    std::size_t at = 1;
    while (rest_[at] != '"') at += rest_[at] == '\\' ? 2 : 1;
    return at + 1;
  }

  const SourceText& input_;
  std::string_view rest_;
  int line_ = 1;
  int column_ = 1;
};

enum class Purpose {
  program_output,  ///< no positions, and the last of two equal keys wins
  user_input,
  count_only,  ///< user input is checked against the limits, and nothing is kept
};

class JsonBuilder final : public nlohmann::json::json_sax_t {
 public:
  JsonBuilder(const SourceText& input, Purpose purpose) : cursor_(input), purpose_(purpose) {}

  Value take_root() { return std::move(root_); }

  bool null() override { return add(placed({})); }
  bool boolean(bool value) override { return add(placed(value)); }
  bool number_integer(std::int64_t value) override { return add(placed(value)); }
  bool number_unsigned(std::uint64_t value) override {
    if (value <= std::numeric_limits<std::int64_t>::max()) return add(placed(value));
    return number_float(static_cast<double>(value), std::to_string(value));
  }
  bool number_float(double value, const std::string& spelling) override {
    // As in YAML, the user's whole number past 64 bits keeps its digits.
    const bool whole = spelling.find_first_not_of("-0123456789") == std::string::npos;
    return add(placed(whole && from_user() ? Value(spelling) : Value(value)));
  }
  bool string(std::string& value) override { return add(placed(std::move(value))); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Value::map()); }
  bool start_array(std::size_t /*size*/) override { return open(Value::list()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*why*/) override {
    return false;
  }

  bool key(std::string& key) override {
    Level& level = levels_.back();
    level.key = std::move(key);
    if (!from_user()) return true;
    level.key_position = cursor_.next().position;
    if (const auto* first = level.container.entry(level.key)) {
      throw duplicate_key_error(dotted_key(), first->position, level.key_position);
    }
    return true;
  }

 private:
  struct Level {
    Value container;
    std::string key;
    Position key_position;
  };

  [[nodiscard]] bool from_user() const { return purpose_ != Purpose::program_output; }

  [[nodiscard]] std::string dotted_key() const {
    std::string key;
    for (const auto& level : levels_) {
      key = level.container.is_map() ? child_key(key, level.key) : item_key(key, level.container.size());
    }
    return key;
  }

  Value placed(Value value) {
    if (!from_user()) return value;
    Token token = cursor_.next();
    if (++count_ > most_values) throw limit_error(Limit::values, token.position);
    if (value.is_number() || value.is_boolean()) value.spell(std::string(token.text));
    value.place(std::move(token.position));
    return value;
  }

  bool add(Value value) {
    if (purpose_ == Purpose::count_only) return true;
    if (levels_.empty()) {
      root_ = std::move(value);
    } else if (Level& level = levels_.back(); level.container.is_list()) {
      level.container.push(std::move(value));
    } else {
      level.container.set({.key = std::move(level.key), .value = std::move(value), .position = level.key_position});
    }
    return true;
  }

  bool open(Value container) {
    levels_.push_back({.container = placed(std::move(container))});
    if (levels_.size() <= most_depth) return true;
    if (from_user()) throw limit_error(Limit::nesting, levels_.back().container.position());
    return false;
  }

  bool close() {
    if (from_user()) cursor_.next();
    Value container = std::move(levels_.back().container);
    levels_.pop_back();
    return add(std::move(container));
  }

  TokenCursor cursor_;
  Purpose purpose_;
  std::vector<Level> levels_;
  std::size_t count_ = 0;
  Value root_;
};

std::optional<Value> read(const SourceText& input, Purpose purpose) {
  // The parser would take a NUL for the end, and would skip a byte order mark that the cursor does not expect.
  if (input.text.contains('\0')) return std::nullopt;
  if (purpose != Purpose::program_output && input.text.starts_with("\uFEFF")) return std::nullopt;
  JsonBuilder builder(input, purpose);
  if (!nlohmann::json::sax_parse(input.text.begin(), input.text.end(), &builder)) return std::nullopt;
  return builder.take_root();
}

}  // namespace

std::optional<Value> parse_json(std::string_view text) { return read({.text = text}, Purpose::program_output); }

std::optional<Value> read_json(const SourceText& input) {
  const bool may_hold_too_many = input.text.size() > most_values;
  if (may_hold_too_many && !read(input, Purpose::count_only)) return std::nullopt;
  return read(input, Purpose::user_input);
}

std::optional<Value> read_json_file(const std::filesystem::path& file) {
  return read_file_if_present(file).and_then(parse_json);
}

}  // namespace sortie::config
