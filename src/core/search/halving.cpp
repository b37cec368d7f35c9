#include "core/search/halving.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace sortie::search {
namespace {

/// The mean of the last few of the first `count` readings, since a single one may be noise.
double loss_after(const Course& course, std::size_t count) {
  const auto last = std::span(course.losses).first(count).last(std::clamp<std::size_t>(count / 4, 1, 50));
  const double mean = std::ranges::fold_left(last, 0.0, std::plus()) / static_cast<double>(last.size());
  return std::isfinite(mean) ? mean : INFINITY;
}

bool has_diverged(const Course& course) {
  // Some scripts print `inf` until their first evaluation, and one overflow in half precision passes.
  constexpr std::size_t in_a_row = 2;
  const auto is_finite = [](double loss) { return std::isfinite(loss); };
  if (course.losses.size() < in_a_row) return false;
  const auto last = std::span(course.losses).last(in_a_row);
  return std::ranges::none_of(last, is_finite) &&
         (std::isnan(last.back()) || std::ranges::any_of(course.losses, is_finite));
}

/// It may have caught up since its rung.
bool leads_by_now(const Course& course, std::span<const Course> all) {
  const std::size_t count = course.losses.size();
  const double own = loss_after(course, count);
  return std::ranges::none_of(
      all, [&](const Course& other) { return other.losses.size() >= count && loss_after(other, count) < own; });
}

/// `length` is that of a complete job, or 0 while there is none.
bool trails(const Course& course, std::span<const Course> all, std::size_t length) {
  constexpr std::size_t kept_one_in = 3;
  const std::size_t rung = std::bit_floor(course.losses.size());
  const bool is_too_early = length == 0 ? rung < 4 : rung < std::max<std::size_t>(2, length / 12);
  const bool is_nearly_done = length > 0 && course.losses.size() * 10 > length * 9;
  if (is_too_early || is_nearly_done || leads_by_now(course, all)) return false;
  // Without a length this may be the very start, so it must trail where the others stood at half the readings.
  const std::size_t theirs = length == 0 ? rung / 2 : rung;
  const double own = loss_after(course, rung);
  std::size_t begun = 0;
  std::size_t arrived = 0;
  std::size_t ahead = 0;
  for (const Course& other : all) {
    if (!other.losses.empty()) ++begun;
    if (other.losses.size() < rung) continue;
    ++arrived;
    if (std::max(loss_after(other, theirs), loss_after(other, rung)) < own) ++ahead;
  }
  // A good search makes many near ties. So each rung also keeps at most half as many as the one before.
  const bool is_rung_full = length > 0 && ahead > 0 && ahead * rung * 32 >= begun * length;
  return ahead * kept_one_in >= arrived || is_rung_full;
}

}  // namespace

std::vector<std::size_t> trailing(std::span<const Course> courses) {
  std::size_t length = 0;
  for (const Course& course : courses) {
    if (course.stage == Course::Stage::complete) length = std::max(length, course.losses.size());
  }
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < courses.size(); ++index) {
    const Course& course = courses[index];
    if (course.stage == Course::Stage::running && (has_diverged(course) || trails(course, courses, length)))
      found.push_back(index);
  }
  std::ranges::stable_partition(found, [&](std::size_t index) { return has_diverged(courses[index]); });
  return found;
}

std::optional<double> final_loss(const Course& course, std::span<const Course> all) {
  if (course.losses.empty() || !std::isfinite(course.losses.back())) return std::nullopt;
  if (course.stage == Course::Stage::complete) return course.losses.back();
  const std::size_t count = course.losses.size();
  std::vector<double> gains;
  double best = INFINITY;
  for (const Course& other : all) {
    if (other.stage != Course::Stage::complete || other.losses.size() < count) continue;
    const double gain = loss_after(other, count) - other.losses.back();
    if (!std::isfinite(gain)) continue;
    gains.push_back(gain);
    best = std::min(best, other.losses.back());
  }
  if (gains.empty()) return course.losses.back();
  std::ranges::sort(gains);
  return std::max(best, std::min(loss_after(course, count), course.losses.back()) - gains[gains.size() / 2]);
}

}  // namespace sortie::search
