#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/metrics/names.hpp"

namespace sortie::metrics {

struct Number {
  double value = 0;
  bool is_whole = false;  ///< written with digits alone
};

/// Takes a number off the front of the text, also from within quotes, `tensor(` or `np.float32(`.
std::optional<Number> take_number(std::string_view& text);

/// The named numbers in a piece of a line.
struct Mentions {
  struct Mention {
    std::string name;
    double value = 0;
    Role role = Role::unknown;
  };

  /// A name that counts as a measure whatever its words are.
  std::string_view wanted;
  std::vector<Mention> all;  ///< without counters and labels
  std::optional<std::int64_t> step;
  bool has_counter = false;  ///< a step or an epoch

  [[nodiscard]] bool is_wanted(std::string_view name) const;
  void add(std::string name, Number number, Role role);
  [[nodiscard]] bool has(Role role) const;
};

/// Whether the name may be `train/loss`, and is not the end of a path or a part of the settings.
bool has_plain_parent(std::string_view name);

// phrases.cpp

/// Adds each `name=1.5`, `name: 1.5` and `name 1.5`. False for a text that lists the script's settings.
bool read_phrases(std::string_view text, Mentions& found);

// dicts.cpp

struct Dict {
  std::size_t size = 0;  ///< in bytes
  bool has_only_numbers = true;
};

/// Adds the numbers of the JSON object or Python dict that the text starts with. Nested keys are joined by `/`.
std::optional<Dict> read_dict(std::string_view text, Mentions& found);

}  // namespace sortie::metrics
