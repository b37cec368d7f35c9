#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "job/job.hpp"
#include "job/shape.hpp"

/// The building blocks of key tables. A row ties a name, a type and one sentence to a member:
///
///     key("stop_grace", &Job::stop_grace, duration(), "The time between SIGTERM and SIGKILL.").by_default("2m")
namespace sortie::job {

/// A shape, and how to read a value of that shape. `read` also takes null, and then gives the defaults.
template <class T>
struct Type {
  ShapePtr shape;
  std::function<T(const Value&)> read;
};

ShapePtr share(Shape shape);

Type<Value> anything();
Type<std::string> text();
Type<WrittenPath> path();
Type<bool> boolean();
Type<int> integer(int least = 0, int most = std::numeric_limits<int>::max());
Type<std::int64_t> long_integer();
Type<double> number(std::int64_t least = 0);
Type<Seconds> duration(std::int64_t least_seconds = 0);
Type<std::string> one_of(Strings words);
Type<Strings> texts();
/// A list of text, or one text that stands for a list of one.
Type<Strings> text_or_texts();
/// A map whose values may be anything.
Type<Value> open_map();

/// Checked as `shape`, but kept as a Value: for what is only passed on.
Type<Value> unread(ShapePtr shape);

/// Checked as `type`, then turned into something else.
template <class T, class From, class Convert>
Type<T> converted(Type<From> type, const Convert& convert) {
  return {std::move(type.shape),
          [read = std::move(type.read), convert = std::decay_t<Convert>(convert)](const Value& value) -> T {
            return convert(read(value));
          }};
}

/// `words` are in the order of the enumerators.
template <class Enum>
Type<Enum> enumeration(const Strings& words) {
  return converted<Enum>(one_of(words), [words](const std::string& word) {
    for (std::size_t index = 0; index < words.size(); ++index) {
      if (words[index] == word) return static_cast<Enum>(index);
    }
    return Enum{};
  });
}

template <class T>
Type<std::vector<T>> list_of(Type<T> item) {
  return {share({.kind = Shape::Kind::list, .element = item.shape}), [read = std::move(item.read)](const Value& value) {
            std::vector<T> items;
            items.reserve(value.size());
            for (const auto& each : value.items()) items.push_back(read(each));
            return items;
          }};
}

template <class T>
Type<Named<T>> map_of(Type<T> item) {
  return {share({.kind = Shape::Kind::map, .element = item.shape}), [read = std::move(item.read)](const Value& value) {
            Named<T> items;
            for (const auto& entry : value.entries()) items.emplace_back(entry.key, read(entry.value));
            return items;
          }};
}

/// The first alternative of the value's outer form (scalar, boolean, list, map) is taken.
template <class T>
Type<T> either(const std::vector<Type<T>>& alternatives) {
  Shape shape{.kind = Shape::Kind::either};
  for (const auto& alternative : alternatives) shape.alternatives.push_back(alternative.shape);
  ShapePtr shared = share(std::move(shape));
  return {shared, [shared, alternatives](const Value& value) {
            const auto chosen = alternative_for(*shared, value);
            return value.is_null() || chosen == alternatives.size() ? T{} : alternatives[chosen].read(value);
          }};
}

/// One row of a table.
template <class Owner>
struct Key {
  Field field;
  std::function<void(Owner&, const Value&)> store;

  Key&& by_default(Value fallback) && {
    field.fallback = std::move(fallback);
    return std::move(*this);
  }
  Key&& required() && {
    field.required = true;
    return std::move(*this);
  }
  Key&& formerly(std::string old_name) && {
    field.old_names.push_back(std::move(old_name));
    return std::move(*this);
  }
  /// See `Field::backends`.
  Key&& only_on(Strings backends, Severity elsewhere = Severity::note) && {
    field.backends = std::move(backends);
    field.elsewhere = elsewhere;
    return std::move(*this);
  }
};

template <class Owner, class T>
Key<Owner> key(std::string_view name, T Owner::* member, Type<T> type, const char* meaning) {
  return {{.name = std::string(name), .shape = type.shape, .meaning = meaning},
          [member, read = std::move(type.read)](Owner& owner, const Value& value) { owner.*member = read(value); }};
}

template <class Owner, class T>
Key<Owner> key(std::string_view name, std::optional<T> Owner::* member, Type<T> type, const char* meaning) {
  return {{.name = std::string(name), .shape = type.shape, .meaning = meaning},
          [member, read = std::move(type.read)](Owner& owner, const Value& value) {
            if (!value.is_null()) owner.*member = read(value);
          }};
}

template <class Owner>
using Table = std::vector<Key<Owner>>;

template <class Owner>
std::vector<Field> fields_of(const Table<Owner>& table) {
  std::vector<Field> rows;
  rows.reserve(table.size());
  for (const auto& each : table) rows.push_back(each.field);
  return rows;
}

/// Passes over keys that the table lacks, so a table can take its own part of a whole job.
template <class Owner>
void read_into(Owner& owner, const Table<Owner>& table, const Value& map) {
  for (const auto& [field, store] : table) store(owner, map[field.name].is_null() ? field.fallback : map[field.name]);
}

/// A map with known keys and no struct behind it: `fields({{"enabled", boolean().shape, "Whether it is on."}})`.
ShapePtr fields(std::vector<Field> rows, Strings markers = {});

/// A map with known keys. For `markers`, see `Shape`.
template <class Owner>
Type<Owner> record(Table<Owner> table, Strings markers = {}) {
  ShapePtr shape = fields(fields_of(table), std::move(markers));
  return {std::move(shape), [rows = std::make_shared<const Table<Owner>>(std::move(table))](const Value& value) {
            Owner owner{};
            read_into(owner, *rows, value);
            return owner;
          }};
}

/// The types of `inputs`, `secrets`, and `distribution`, which is one word or the SDK's map.
Type<Named<Channel>> channels();
Type<Named<Secret>> secrets();
Type<Distribution> distribution();

}  // namespace sortie::job
