#include <utility>

#include "job/keys.hpp"

namespace sortie::job {
namespace {

Value schema_of(const Shape& shape);

Value typed(Value type) { return Value::map({{"type", std::move(type)}}); }

Value bounded(const Shape& shape, const char* type) {
  Value schema = typed(type);
  if (shape.least != Shape{}.least) schema.set("minimum", shape.least);
  if (shape.most < std::numeric_limits<int>::max()) schema.set("maximum", shape.most);
  return schema;
}

Value any_of(Value schemas) { return Value::map({{"anyOf", std::move(schemas)}}); }

Value or_unresolved(const Shape& shape) {
  return any_of(Value::list({schema_of(shape), Value::map({{"$ref", "#/$defs/unresolved"}})}));
}

// A duration is in seconds, for the programs that read the schema.
Value default_of(const Field& field) {
  const auto seconds =
      field.shape->kind == Shape::Kind::duration ? parse_duration(field.fallback.text()) : std::nullopt;
  return seconds ? Value(seconds->count()) : field.fallback;
}

// No key is marked as required, because another layer may supply it.
Value record_schema(const Shape& shape) {
  Value properties = Value::map();
  for (const auto& field : shape.fields) {
    Value property = or_unresolved(*field.shape);
    property.set("description", field.meaning);
    property.set_if_given("default", default_of(field));
    properties.set(field.name, property);
    property.set("deprecated", true);
    property.set("replacedBy", field.name);
    for (const auto& name : field.old_names) properties.set(name, property);
  }
  return Value::map({{"type", "object"}, {"properties", properties}, {"additionalProperties", false}});
}

Value schema_of(const Shape& shape) {
  switch (shape.kind) {
    case Shape::Kind::any:
      return Value::map();
    case Shape::Kind::text:
    case Shape::Kind::path:
      return typed(Value::list({"string", "number", "boolean"}));
    case Shape::Kind::integer:
      return bounded(shape, "integer");
    case Shape::Kind::number:
      return bounded(shape, "number");
    case Shape::Kind::boolean:
      return typed("boolean");
    case Shape::Kind::duration:
      return any_of(
          Value::list({bounded(shape, "integer"),
                       Value::map({{"type", "string"}, {"pattern", R"(^([0-9]+|([0-9.]+ ?[smhdw] ?)+)$)"}})}));
    case Shape::Kind::choice:
      return Value::map({{"enum", shape.choices}});
    case Shape::Kind::list:
      return Value::map({{"type", "array"}, {"items", or_unresolved(*shape.element)}});
    case Shape::Kind::map:
      return Value::map({{"type", "object"}, {"additionalProperties", or_unresolved(*shape.element)}});
    case Shape::Kind::record:
      return record_schema(shape);
    case Shape::Kind::either: {
      Value schemas;
      for (const auto& alternative : shape.alternatives) schemas.push(schema_of(*alternative));
      return any_of(schemas);
    }
  }
  std::unreachable();
}

}  // namespace

Value json_schema(const Shape& job) {
  Value schema = Value::map({{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "A Sortie job"}});
  const Value record = record_schema(job);
  for (const auto& entry : record.entries()) schema.set(entry);
  // A target holds the keys of a job.
  Value& targets = schema.slot("properties").slot("targets").slot("anyOf").mutable_items().at(0);
  targets.set("additionalProperties", Value::map({{"$ref", "#"}}));
  const Value unresolved = Value::map({{"type", Value::list({"string", "null"})}, {"pattern", R"(\$\{|^\?\?\?$)"}});
  schema.set("$defs", Value::map({{"unresolved", unresolved}}));
  return schema;
}

}  // namespace sortie::job
