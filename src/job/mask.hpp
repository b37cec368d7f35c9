#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/config/value.hpp"

namespace sortie::job {

/// Turns secrets into asterisks in what people read: those that it was told of, and those that a text itself shows.
class Mask {
 public:
  void hide(std::string secret);
  /// Hides what looks like a secret in a job's keys, and the values of its `secrets` on this machine.
  void hide_those_of(const Value& document);

  [[nodiscard]] std::string applied_to(std::string_view text) const;
  /// Masks each text in a value. Call it before writing the value as JSON or YAML, whose quoting may alter a secret.
  void apply_within(Value& value) const;

 private:
  std::set<std::string> hidden_;
};

}  // namespace sortie::job
