#pragma once

#include <cstddef>
#include <string_view>

namespace sortie::catalog {

struct Partition {
  std::string_view name;           ///< as in ARNs: `aws`, `aws-cn`
  std::string_view dns_suffix;     ///< `amazonaws.com`
  std::string_view global_region;  ///< where its global services live
};

/// An unknown region counts as in `aws`.
Partition partition_of(std::string_view region);

/// Whether the text could name a region, and so be part of a host name: `us-west-2`, but not `US West`.
bool is_region_name(std::string_view text);

/// Whether SageMaker Debugger and Profiler run there.
bool has_debugger(std::string_view region);

inline constexpr std::size_t account_digits = 12;

/// What a plan shows for an AWS account that it does not know.
inline constexpr std::string_view unknown_account = "<account>";

constexpr bool is_account(std::string_view text) {
  return text.size() == account_digits && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace sortie::catalog
