#include <algorithm>

#include "runs/metrics/mentions.hpp"

// Not the JSON reader: Python writes `nan`, `None` and `tensor(0.5, device='cuda:0')`, and either kind of quote.

namespace sortie::metrics {
namespace {

class DictReader {
 public:
  DictReader(std::string_view text, Mentions& found) : whole_(text), rest_(text), found_(found) {}

  std::optional<Dict> read() && {
    if (!read_entries("")) return std::nullopt;
    return Dict{whole_.size() - rest_.size(), has_only_numbers_};
  }

 private:
  bool take(char sign) {
    skip_spaces();
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::optional<std::string_view> take_quoted() {
    skip_spaces();
    if (!rest_.starts_with('\'') && !rest_.starts_with('"')) return std::nullopt;
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_.front()) end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) return std::nullopt;
    const auto text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  /// Up to the comma or brace that ends it.
  std::string_view take_entry_value() {
    skip_spaces();
    const std::string_view start = rest_;
    for (int depth = 0; !rest_.empty() && (depth > 0 || (rest_.front() != ',' && rest_.front() != '}'));) {
      if (rest_.front() != ' ' && take_quoted()) continue;
      if (std::string_view("([{").contains(rest_.front())) ++depth;
      if (std::string_view(")]}").contains(rest_.front())) --depth;
      rest_.remove_prefix(1);
    }
    return trim(start.substr(0, start.size() - rest_.size()));
  }

  void read_value(std::string name) {
    constexpr std::size_t longest_name = 80;
    std::string_view text = take_entry_value();
    const auto number = take_number(text);
    const bool is_number = number && (text.empty() || text == "'" || text == "\"" || text.ends_with(')'));
    has_only_numbers_ = has_only_numbers_ && is_number;
    if (!is_number || name.empty() || name.size() > longest_name) return;
    Role role = role_of(name);
    // A key inside another, such as the weight in {"loss": {"dice": 0.5}}, is no sign of a result.
    if (depth_ > 1 && role != Role::setting && !has_plain_parent(name)) role = Role::unknown;
    found_.add(std::move(name), *number, role);
  }

  bool read_entries(const std::string& parent) {
    constexpr int deepest = 4;
    if (!take('{')) return false;
    ++depth_;
    while (!take('}')) {
      const auto key = take_quoted();
      if (!key || !take(':')) return false;
      skip_spaces();
      if (depth_ < deepest && (rest_.starts_with("{'") || rest_.starts_with("{\""))) {
        if (!read_entries(parent + std::string(*key) + "/")) return false;
      } else {
        read_value(parent + std::string(*key));
      }
      take(',');
    }
    --depth_;
    return true;
  }

  std::string_view whole_;
  std::string_view rest_;
  Mentions& found_;
  int depth_ = 0;
  bool has_only_numbers_ = true;
};

}  // namespace

std::optional<Dict> read_dict(std::string_view text, Mentions& found) { return DictReader(text, found).read(); }

}  // namespace sortie::metrics
