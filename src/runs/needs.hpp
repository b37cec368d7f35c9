#pragma once

#include <optional>
#include <string>
#include <vector>

#include "prepare/engines.hpp"

namespace sortie::runs {

/// What the runs that stay need of those that `clean` might remove. A job names another run by its id, or by a path
/// that holds the id.
class Needs {
 public:
  /// `staying` has the jobs of groups too.
  Needs(const std::vector<Run>& staying, Engines& engines);

  /// Who needs the run with this id and what for, if anybody does.
  [[nodiscard]] std::optional<std::string> of(const std::string& id) const;

 private:
  struct Need {
    Run run;
    std::string text;        ///< that may hold other runs' ids
    bool ends_with_the_run;  ///< false for checkpoints, which outlast their job
  };

  void add(const Run& run);

  Engines& engines_;
  std::vector<Need> needs_;
};

}  // namespace sortie::runs
