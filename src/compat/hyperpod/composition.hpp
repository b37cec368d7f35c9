#pragma once

#include <optional>
#include <string>

#include "core/base/progress.hpp"
#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::hyperpod {

/// The command line of the launcher's main.py.
struct Invocation {
  std::optional<std::string> config_path;
  std::optional<std::string> config_name;
  Strings overrides;
};

/// The launcher's configuration, as Hydra puts it together.
struct Composition {
  Value tree;             ///< not resolved
  Value choices;          ///< the chosen file of each Hydra config group
  Value recipe;           ///< as its file has it; null when none is chosen
  Value training_recipe;  ///< what a job calls that file: its name in a shared collection, or else its path
};

/// Reads the primary file and the chosen file of each group, and no other. Mistakes are one input Error.
Composition compose(const Invocation& invocation, Progress& progress);

}  // namespace sortie::hyperpod
