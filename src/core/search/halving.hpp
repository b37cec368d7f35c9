#pragma once

#include <optional>
#include <span>
#include <vector>

/// Successive halving, without waiting: at readings 2, 4, 8 and so on, a job is compared with all that have come so
/// far.
namespace sortie::search {

/// One job's readings so far. Lower is better.
struct Course {
  enum class Stage { other, running, complete };

  std::vector<double> losses;
  Stage stage = Stage::other;
};

/// The running jobs that should stop: first those whose loss is no longer finite, then those that too many lead.
std::vector<std::size_t> trailing(std::span<const Course> courses);

/// Where a job would have ended, had it gone on to gain as much as the complete ones did. A job that was stopped never
/// beats them. Empty when its last loss is not finite.
std::optional<double> final_loss(const Course& course, std::span<const Course> all);

}  // namespace sortie::search
