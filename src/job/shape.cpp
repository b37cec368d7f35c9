#include "job/shape.hpp"

#include <algorithm>
#include <utility>

namespace sortie::job {
namespace {

bool has_outer_form(const Shape& shape, const Value& value) {
  switch (shape.kind) {
    case Shape::Kind::any:
      return true;
    case Shape::Kind::either:
      return alternative_for(shape, value) < shape.alternatives.size();
    case Shape::Kind::list:
      return value.is_list();
    case Shape::Kind::map:
    case Shape::Kind::record:
      return value.is_map() && (shape.markers.empty() || std::ranges::any_of(shape.markers, [&](const auto& key) {
                                  return value.contains(key);
                                }));
    case Shape::Kind::boolean:
      return value.is_boolean();
    default:
      return !value.is_container();
  }
}

std::string describe_alternatives(const Shape& either) {
  Strings forms;
  for (const auto& alternative : either.alternatives) {
    auto form = describe(*alternative);
    if (!std::ranges::contains(forms, form)) forms.push_back(std::move(form));
  }
  return join(forms, ", or ");
}

}  // namespace

std::size_t alternative_for(const Shape& either, const Value& value) {
  const auto found =
      std::ranges::find_if(either.alternatives, [&](const ShapePtr& shape) { return has_outer_form(*shape, value); });
  return static_cast<std::size_t>(found - either.alternatives.begin());
}

std::string describe(const Shape& shape) {
  switch (shape.kind) {
    case Shape::Kind::any:
      return "anything";
    case Shape::Kind::text:
      return "text";
    case Shape::Kind::path:
      return "a path";
    case Shape::Kind::integer:
      return "a whole number";
    case Shape::Kind::number:
      return "a number";
    case Shape::Kind::boolean:
      return "true or false";
    case Shape::Kind::duration:
      return "a duration";
    case Shape::Kind::choice:
      return "one of " + join(shape.choices, ", ");
    case Shape::Kind::list:
      return "a list";
    case Shape::Kind::map:
    case Shape::Kind::record:
      return "a map";
    case Shape::Kind::either:
      return describe_alternatives(shape);
  }
  std::unreachable();
}

}  // namespace sortie::job
