#pragma once

#include <filesystem>
#include <optional>

#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "core/config/value.hpp"

/// An engine's structs as JSON, for `Facts::engine`, `Plan::engine` and a `Handle`. A struct names its fields once:
///
///     void fields(this auto& self, const auto& field) { field("id", self.id); }
///
/// The names in a plan or a handle are in users' run folders, so they never change.
namespace sortie {

/// As the third argument of `field`: a member that has its default value is left out.
inline constexpr bool unless_default = true;

template <class T>
concept IsOptional = std::same_as<T, std::optional<typename T::value_type>>;

template <class T>
Value to_stored(const T& item) {
  if constexpr (IsOptional<T>) {
    return item ? to_stored(*item) : Value();
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    return item.native();
  } else if constexpr (std::same_as<T, Seconds>) {
    return item.count();
  } else if constexpr (std::same_as<T, Named<std::string>>) {
    return Value::map_of(item);
  } else if constexpr (std::convertible_to<T, Value>) {
    return item;
  } else {
    Value map = Value::map();
    item.fields([&]<class Member>(std::string_view name, const Member& member, bool omit_default = false) {
      Value value = to_stored(member);
      if (!omit_default || value != to_stored(Member())) map.set(name, std::move(value));
    });
    return map;
  }
}

/// As lenient as `Value`: what is absent, or of another kind, reads as empty.
template <class T>
T from_stored(const Value& value) {
  T item{};
  if constexpr (IsOptional<T>) {
    if (!value.is_null()) item = from_stored<typename T::value_type>(value);
  } else if constexpr (std::same_as<T, bool>) {
    item = value.boolean();
  } else if constexpr (std::same_as<T, int> || std::same_as<T, Seconds>) {
    item = static_cast<T>(value.integer());
  } else if constexpr (std::same_as<T, Strings>) {
    item = value.texts();
  } else if constexpr (std::same_as<T, Named<std::string>>) {
    for (const auto& entry : value.entries()) item.emplace_back(entry.key, entry.value.text());
  } else if constexpr (std::convertible_to<std::string, T>) {
    item = value.text();
  } else {
    item.fields([&]<class Member>(std::string_view name, Member& member, bool /*omit_default*/ = false) {
      member = from_stored<Member>(value[name]);
    });
  }
  return item;
}

}  // namespace sortie
