#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/value.hpp"

namespace sortie::aws {

/// The XML that AWS answers in: elements and text. Attributes are dropped, and there are no entities of its own.
struct Element {
  std::string name;
  std::string text;
  std::vector<Element> children;

  /// The first child of that name; an empty element when there is none.
  const Element& operator[](std::string_view child) const;
};

/// The root; empty when the text is not well formed.
std::optional<Element> parse_xml(std::string_view text);
std::string xml_escape(std::string_view text);

/// Leaves become text, elements of `<member>`s lists, all others maps.
Value value_of(const Element& element);

}  // namespace sortie::aws
