#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::job {

struct Shape;
using ShapePtr = std::shared_ptr<const Shape>;

/// One key: all that the decoder, the JSON Schema and the reference page know of it.
struct Field {
  std::string name;
  ShapePtr shape;
  const char* meaning = "";  ///< one sentence
  Value fallback;
  bool required = false;
  Strings old_names;  ///< still read, with a warning
  /// For a top-level key: the engines that honour it (empty: all), and the finding on any other. A note says that
  /// it only concerns them; a warning, that the job means the same without it; an error, that it does not.
  Strings backends;
  Severity elsewhere = Severity::note;
};

/// What a value may look like.
struct Shape {
  enum class Kind { any, text, path, integer, number, boolean, duration, choice, list, map, record, either };

  Kind kind = Kind::any;
  std::int64_t least = std::numeric_limits<std::int64_t>::min();  ///< integer, number, duration
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  Strings choices;                     ///< choice; matched in any case
  ShapePtr element;                    ///< list, map
  std::vector<Field> fields;           ///< record
  std::vector<ShapePtr> alternatives;  ///< either
  Strings markers;                     ///< a record among alternatives is meant only when it has one of these keys
};

/// Top-level keys that belong together, under one heading of the reference page.
struct KeyGroup {
  std::string title;
  std::vector<Field> fields;
};

/// Which alternative of an `either` a value is meant as: the first of its outer form. Past the end when none is.
std::size_t alternative_for(const Shape& either, const Value& value);

/// "a whole number", "text or a list of text": for messages and the reference page.
std::string describe(const Shape& shape);

/// Checks `value` against `shape` and reports every mistake. It leaves the value fit to read: text keeps its source
/// spelling, quoted numbers become numbers, old names become new, and what is null, unknown or wrong is taken out.
void validate(Value& value, const Shape& shape, const std::string& key, Findings& findings);

}  // namespace sortie::job
