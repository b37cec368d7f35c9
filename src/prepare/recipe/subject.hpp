#pragma once

#include <optional>
#include <string>

#include "job/job.hpp"
#include "prepare/recipe/family.hpp"
#include "prepare/recipe/recipe.hpp"

namespace sortie::recipe {

/// All that the steps of turning a recipe into a job look at.
struct Subject {
  const Job& job;  ///< as the user wrote it
  const Recipe& recipe;
  const Route& route;
  const Value& row;  ///< of the table in families/
  std::optional<std::string> region;

  [[nodiscard]] bool on_sagemaker() const { return is_sagemaker(job.backend); }
  [[nodiscard]] bool is_channel_form() const { return row["saved_as"].text().starts_with(channel_prefix); }

  static bool is_sagemaker(std::string_view backend) { return backend == "sagemaker" || backend == "batch"; }
  static constexpr std::string_view channel_prefix = "channel:";
};

}  // namespace sortie::recipe
