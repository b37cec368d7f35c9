#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/finding.hpp"

namespace sortie {

/// A YAML or JSON value that remembers where and how it was written. Maps keep their order.
///
/// Reading is lenient, so that `reply["a"]["b"].text()` needs no guards: what is absent, or of another kind, reads as
/// null, false, 0 or empty. The user's input is checked against a shape before it is read (`job/shape.hpp`).
class Value {
 public:
  enum class Kind { null, boolean, integer, real, text, list, map };
  struct Entry;
  struct Pair;
  using List = std::vector<Value>;
  using Entries = std::vector<Entry>;

  Value();
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  Value(bool boolean);
  Value(std::int64_t integer);
  template <std::integral Integer>
  Value(Integer integer) : Value(static_cast<std::int64_t>(integer)) {}
  Value(double real);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  Value(List items);
  Value(const std::vector<std::string>& texts);
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  static Value list(std::initializer_list<Value> items = {});
  static Value map(std::initializer_list<Pair> entries);
  static Value map();
  static Value map_of(const std::vector<std::pair<std::string, std::string>>& texts);

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(data_.index()); }
  [[nodiscard]] bool is_null() const { return kind() == Kind::null; }
  [[nodiscard]] bool is_boolean() const { return kind() == Kind::boolean; }
  [[nodiscard]] bool is_integer() const { return kind() == Kind::integer; }
  [[nodiscard]] bool is_number() const { return is_integer() || kind() == Kind::real; }
  [[nodiscard]] bool is_text() const { return kind() == Kind::text; }
  [[nodiscard]] bool is_list() const { return kind() == Kind::list; }
  [[nodiscard]] bool is_map() const { return kind() == Kind::map; }
  [[nodiscard]] bool is_container() const { return is_list() || is_map(); }

  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  /// An integer or a real.
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const List& items() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] const Entries& entries() const;
  [[nodiscard]] std::vector<std::string> keys() const;
  /// Items or entries.
  [[nodiscard]] std::size_t size() const;

  /// Null when absent.
  const Value& operator[](std::string_view key) const;
  [[nodiscard]] const Value& item(std::size_t index) const;
  [[nodiscard]] const Entry* entry(std::string_view key) const;
  [[nodiscard]] bool contains(std::string_view key) const { return entry(key) != nullptr; }

  // Each of these first turns a value of another kind into an empty map or list.

  /// The value under `key`, added last as null when absent.
  Value& slot(std::string_view key);
  Value& set(std::string_view key, Value value);
  /// Sets the key unless the value is null.
  void set_if_given(std::string_view key, Value value);
  /// Replaces the entry of the same key in its place, or adds it last.
  Value& set(Entry&& entry);
  Value& set(const Entry& entry);
  Value& push(Value item);
  List& mutable_items();
  /// The value of an entry that exists.
  Value& value_at(std::size_t index);
  /// Leaves the map empty.
  Entries take_entries();
  bool erase(std::string_view key);

  /// Equal kinds and content. Positions, spellings and the order of keys do not count.
  bool operator==(const Value& other) const;

  [[nodiscard]] const Position& position() const { return position_; }
  /// How a boolean or a number was written (`1.10`, `no`, `12:00:00`), for keys that want text; else empty.
  [[nodiscard]] const std::string& spelling() const { return spelling_; }
  void place(Position position) { position_ = std::move(position); }
  void spell(std::string spelling) { spelling_ = std::move(spelling); }

 private:
  struct Map;
  /// A pointer that copies its Map. Holding the Map itself would make every Value larger.
  struct MapBox {
    MapBox();
    MapBox(const MapBox& other);
    MapBox(MapBox&& other) noexcept;
    MapBox& operator=(MapBox&& other) noexcept;
    ~MapBox();

    std::unique_ptr<Map> map;
  };

  Map& as_map();

  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, MapBox> data_;
  Position position_;
  std::string spelling_;
};

struct Value::Entry {
  std::string key;  ///< as JSON shows it: YAML's keys `on` and `0x10` are "true" and "16"
  Value value;
  Position position;         ///< of the key
  std::string key_spelling;  ///< how a key that is not text was written; else empty
};

/// An argument of `Value::map`, which moves the value out: nested maps would otherwise be copied once for each level.
struct Value::Pair {
  Pair(std::string_view name, Value content) : key(name), value(std::move(content)) {}

  std::string_view key;
  mutable Value value;
};

/// "text", "a list": for messages.
std::string_view describe(Value::Kind kind);

}  // namespace sortie
