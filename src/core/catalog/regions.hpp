#pragma once

#include <string_view>

namespace sortie::catalog {

struct Partition {
  std::string_view name;           ///< as in ARNs: `aws`, `aws-cn`
  std::string_view dns_suffix;     ///< `amazonaws.com`
  std::string_view global_region;  ///< where its global services live
};

/// A region that nobody knows is in `aws`.
Partition partition_of(std::string_view region);

/// Whether the text could name a region, and so be part of a host name: `us-west-2`, but not `US West`.
bool is_region_name(std::string_view text);

/// Whether SageMaker Debugger and Profiler run there.
bool has_debugger(std::string_view region);

}  // namespace sortie::catalog
