#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "prepare/image/build_files.hpp"

namespace sortie::image {
namespace {

constexpr auto absent = std::string_view::npos;

std::size_t length_of_first_character(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  return length;
}

/// The pattern's first element, which stands for one character.
std::string_view first_element(std::string_view pattern) {
  if (pattern.starts_with('[')) return pattern.substr(0, std::min(pattern.find(']', 2), pattern.size() - 1) + 1);
  if (pattern.starts_with('\\') && pattern.size() > 1) return pattern.substr(0, 2);
  return pattern.substr(0, length_of_first_character(pattern));
}

bool element_matches(std::string_view element, std::string_view character) {
  if (element == "?") return character != "/";
  if (!element.starts_with('[')) return character == element.substr(element.starts_with('\\') ? 1 : 0);
  // Only ^ negates a class here.
  const std::string set = element.starts_with("[!") ? "[\\" + std::string(element.substr(1)) : std::string(element);
  return ::fnmatch(set.c_str(), std::string(character).c_str(), 0) == 0;
}

/// Whether the pattern matches the path or a folder above it, as in moby/patternmatcher. `reached[N]` says that the
/// pattern so far can match the path's first N bytes, so nothing is tried twice.
bool matches(std::string_view pattern, std::string_view path) {
  std::vector<char> reached(path.size() + 1);
  reached[0] = 1;
  for (bool is_first = true; !pattern.empty(); is_first = false) {
    const auto first = static_cast<std::size_t>(std::ranges::find(reached, 1) - reached.begin());
    if (first > path.size()) return false;
    if (pattern.starts_with("**")) {
      const bool has_slash = pattern.starts_with("**/");
      pattern.remove_prefix(has_slash ? 3 : 2);
      // `**.txt` is a plain suffix, but elsewhere `**` stands for whole folders.
      const bool takes_anything =
          pattern.empty() || (is_first && !has_slash && pattern.find_first_of("*?[\\") == absent);
      for (auto end = first + 1; end <= path.size(); ++end) {
        if (takes_anything || path[end - 1] == '/') reached[end] = 1;
      }
    } else if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      for (auto end = first + 1; end <= path.size(); ++end) {
        if (reached[end - 1] != 0 && path[end - 1] != '/') reached[end] = 1;
      }
    } else {
      const auto element = first_element(pattern);
      pattern.remove_prefix(element.size());
      for (auto at = path.size() + 1; at-- > first;) {
        if (std::exchange(reached[at], 0) == 0 || at == path.size()) continue;
        const auto character = path.substr(at, length_of_first_character(path.substr(at)));
        if (element_matches(element, character)) reached[at + character.size()] = 1;
      }
    }
  }
  for (std::size_t end = 1; end <= path.size(); ++end) {
    if (reached[end] != 0 && (end == path.size() || path[end] == '/')) return true;
  }
  return false;
}

std::string cleaned(std::string_view pattern) {
  std::string clean = std::filesystem::path(pattern).lexically_normal().relative_path();
  if (clean.ends_with('/')) clean.pop_back();
  return clean;
}

}  // namespace

Dockerignore::Dockerignore(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  for (const auto& line : split(text, '\n')) {
    if (line.starts_with('#')) continue;
    const bool is_exception = trim(line).starts_with('!');
    auto pattern = cleaned(trim(trim(line).substr(is_exception ? 1 : 0)));
    if (!pattern.empty()) rules_.push_back({std::move(pattern), is_exception});
  }
}

bool Dockerignore::ignores(std::string_view path) const {
  bool ignored = false;
  for (const auto& rule : rules_) {
    if (rule.is_exception == ignored && matches(rule.pattern, path)) ignored = !ignored;
  }
  return ignored;
}

bool Dockerignore::has_exception_below(std::string_view folder) const {
  const std::string below = std::string(folder) + "/";
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    const auto wildcard = rule.pattern.find_first_of("*?[\\");
    const auto fixed = rule.pattern.substr(0, wildcard);
    return rule.is_exception && (fixed.starts_with(below) || (wildcard != absent && below.starts_with(fixed)));
  });
}

}  // namespace sortie::image
