#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/config/value.hpp"

/// Hydra's override grammar, which is not YAML.
namespace sortie::hyperpod {

struct Override {
  /// `a=v`, `+a=v`, `++a=v` and `~a`.
  enum class Action { replace, add, force, remove };

  Action action = Action::replace;
  std::string key;
  std::optional<Value> value;  ///< only a removal may have none
  Position position;           ///< of the key
};

/// Unlike Hydra, this splits at the first `=` and allows more in the value. A mistake is an input Error.
Override parse_override(std::string_view word);

/// An input Error when the key is not as the action requires: present, or for `+` absent.
void apply_override(Value& root, const Override& change);

}  // namespace sortie::hyperpod
