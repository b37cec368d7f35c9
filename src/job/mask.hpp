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
  /// All that a job's keys hold, and the values of its `secrets` on this machine.
  void hide_those_of(const Value& document);

  [[nodiscard]] std::string applied_to(std::string_view text) const;
  /// For a value that is yet to be quoted, which may change how its texts are spelled.
  void apply_within(Value& value) const;

 private:
  std::set<std::string> hidden_;
};

}  // namespace sortie::job
