#pragma once

#include <optional>

#include "job/node/added_code.hpp"
#include "prepare/recipe/subject.hpp"

namespace sortie::recipe {

/// What runs a recipe.
struct Program {
  /// `entry_point` or `module`, and what goes with them. Empty when the job's own or the image's own runs.
  Value keys = Value::map();
  std::optional<node::RepositoryCode> repository;
  bool is_the_jobs_own = false;

  [[nodiscard]] bool is_the_images_own() const { return !is_the_jobs_own && keys.size() == 0; }
};

/// From the job's own keys, else its `git` keys, else the family's row.
Program choose_program(const Subject& subject, Findings& findings);

}  // namespace sortie::recipe
