#include "aws/xml.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/text.hpp"

namespace sortie::aws {
namespace {

constexpr std::array<std::pair<std::string_view, char>, 5> entities{
    {{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}}};

// AWS writes numbered characters only for ASCII: quotes and control codes.
std::optional<char> character_of(std::string_view entity) {
  for (const auto& [name, character] : entities) {
    if (entity == name) return character;
  }
  if (!entity.starts_with('#')) return std::nullopt;
  const bool hex = entity.starts_with("#x");
  const auto digits = entity.substr(hex ? 2 : 1);
  signed char code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, hex ? 16 : 10);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return static_cast<char>(code);
}

void append_text(std::string& plain, std::string_view text) {
  constexpr std::size_t longest_entity = 8;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto length = text[i] == '&' ? text.substr(i + 1, longest_entity).find(';') : std::string_view::npos;
    const auto character = length == std::string_view::npos ? std::nullopt : character_of(text.substr(i + 1, length));
    plain += character.value_or(text[i]);
    if (character) i += length + 1;
  }
}

/// Takes what comes before `end`, and `end` itself, off the text.
std::optional<std::string_view> take_through(std::string_view& text, std::string_view end) {
  const auto found = text.find(end);
  if (found == std::string_view::npos) return std::nullopt;
  const auto piece = text.substr(0, found);
  text.remove_prefix(found + end.size());
  return piece;
}

}  // namespace

const Element& Element::operator[](std::string_view child) const {
  static const Element absent;
  const auto found = std::ranges::find(children, child, &Element::name);
  return found == children.end() ? absent : *found;
}

std::optional<Element> parse_xml(std::string_view text) {
  constexpr std::size_t deepest = 64;
  constexpr std::string_view cdata = "![CDATA[";
  std::vector<Element> open;
  while (const auto before = take_through(text, "<")) {
    if (!open.empty()) append_text(open.back().text, *before);
    const auto tag = take_through(text, text.starts_with(cdata) ? "]]>" : text.starts_with("!--") ? "-->" : ">");
    if (!tag || open.size() > deepest) break;
    if (tag->starts_with(cdata) && !open.empty()) open.back().text += tag->substr(cdata.size());
    if (tag->starts_with('?') || tag->starts_with('!')) continue;
    if (!tag->starts_with('/')) {
      open.push_back({.name = std::string(tag->substr(0, tag->find_first_of(" \t\r\n/")))});
      if (!tag->ends_with('/')) continue;
    } else if (open.empty() || open.back().name != trim(tag->substr(1))) {
      break;
    }
    auto closed = std::move(open.back());
    open.pop_back();
    if (open.empty()) return closed;
    open.back().children.push_back(std::move(closed));
  }
  return std::nullopt;
}

std::string xml_escape(std::string_view text) {
  std::string escaped(text);
  for (const auto& [name, character] : entities)
    escaped = replace_all(escaped, {&character, 1}, "&" + std::string(name) + ";");
  return escaped;
}

Value value_of(const Element& element) {
  if (element.children.empty()) return element.text;
  Value value;
  const bool is_list = element.children.front().name == "member";
  for (const auto& child : element.children) {
    if (is_list) {
      value.push(value_of(child));
    } else {
      value.set(child.name, value_of(child));
    }
  }
  return value;
}

}  // namespace sortie::aws
