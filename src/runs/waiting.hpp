#pragma once

#include <optional>
#include <string>

#include "runs/record/run.hpp"

namespace sortie::runs {

/// A group's job that its engine has refused for lack of room. It stays staged, and its launcher sends it again.
struct Wait {
  std::string reason;  ///< the engine's
  /// When it was last refused. Empty from the next sending on: the engine may then have it.
  std::optional<Time> refused;

  /// Empty for a run that has never had to wait.
  static std::optional<Wait> of(const Run& run);
  /// The same, but only while the engine certainly does not have the job.
  static std::optional<Wait> ongoing(const Run& run);
  void save(const Run& run) const;

  [[nodiscard]] Status status() const;
};

/// `queued`, if the run waits and a launcher is there to send it. A handle or an end counts before this.
std::optional<Status> status_while_waiting(const Run& run, bool has_own_launcher);

}  // namespace sortie::runs
