#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/time.hpp"

namespace sortie::kubernetes {

/// Why a job can never start. The cluster itself would go on trying for ever.
struct Trouble {
  std::string words;
  std::string hint;
  Cause cause = Cause::job;
};

inline constexpr std::string_view quota_hint =
    "ask for less with kubernetes.resources, kubernetes.limits or instance_count, or have the quota raised";

/// Judges the cluster's words about a pod that has been in that state for `waited`. Empty when waiting may help.
/// The job needs `pods` such pods at once.
std::optional<Trouble> trouble_in(const std::string& words, Seconds waited, int pods);

/// The value of a quantity such as `500m` or `64Gi`.
std::optional<double> parse_quantity(std::string_view text);

/// Whether `count` times the quantity `share` is within `limit`. So is what cannot be read.
bool fits(std::string_view share, int count, std::string_view limit);

}  // namespace sortie::kubernetes
