#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.hpp"

/// What the words of a name say about the number that a script prints under it.
namespace sortie::metrics {

enum class Role {
  unknown,
  measure,   ///< of how well the model does: `val_loss`
  fraction,  ///< a measure unless the number is whole: `precision`
  vague,     ///< a `fraction` only in a line about training: `error`
  aside,     ///< a value that changes in training, and that settings have too: `lr`
  setting,   ///< `loss_weight`
  step,
  epoch,
  label,    ///< says when or where a line was written: `time`, `rank`
  trained,  ///< the data that is trained on: `train`
  held_out,
  summary,  ///< `mean`, `best`
};

/// Whatever its letter case.
Role role_of(std::string_view name);

/// Whether a word of the name is `held_out`.
bool is_held_out(std::string_view name);
/// Empty unless a word of the name says which way is better.
std::optional<bool> is_higher_better(std::string_view name);

/// Names that are read without a definition, for correcting a typo.
Strings usual_names();

}  // namespace sortie::metrics
