#include "job/types.hpp"

namespace sortie::job {

ShapePtr share(Shape shape) { return std::make_shared<const Shape>(std::move(shape)); }

ShapePtr fields(std::vector<Field> rows, Strings markers) {
  return share({.kind = Shape::Kind::record, .fields = std::move(rows), .markers = std::move(markers)});
}

Type<Value> unread(ShapePtr shape) {
  return {std::move(shape), [](const Value& value) { return value; }};
}

Type<Value> anything() { return unread(share({})); }

Type<Value> open_map() { return unread(share({.kind = Shape::Kind::map, .element = share({})})); }

Type<std::string> text() {
  static const ShapePtr shape = share({.kind = Shape::Kind::text});
  return {shape, &Value::text};
}

Type<WrittenPath> path() { return {share({.kind = Shape::Kind::path}), &WrittenPath::of}; }

Type<bool> boolean() {
  static const ShapePtr shape = share({.kind = Shape::Kind::boolean});
  return {shape, &Value::boolean};
}

Type<int> integer(int least, int most) {
  return {share({.kind = Shape::Kind::integer, .least = least, .most = most}),
          [](const Value& value) { return static_cast<int>(value.integer()); }};
}

Type<std::int64_t> long_integer() { return {share({.kind = Shape::Kind::integer}), &Value::integer}; }

Type<double> number(std::int64_t least) {
  return {share({.kind = Shape::Kind::number, .least = least}), &Value::number};
}

Type<Seconds> duration(std::int64_t least_seconds) {
  return {share({.kind = Shape::Kind::duration, .least = least_seconds}),
          [](const Value& value) { return parse_duration(value.text()).value_or(Seconds(value.integer())); }};
}

Type<std::string> one_of(Strings words) {
  return {share({.kind = Shape::Kind::choice, .choices = std::move(words)}), &Value::text};
}

Type<Strings> texts() { return list_of(text()); }

Type<Strings> text_or_texts() {
  return either<Strings>({converted<Strings>(text(), [](const std::string& one) { return Strings{one}; }), texts()});
}

}  // namespace sortie::job
