#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "aws/services.hpp"

namespace sortie::aws {

/// One profile of ~/.aws/config and ~/.aws/credentials, as the files are now.
struct Profile {
  std::string name;
  bool exists = false;
  /// Nested keys, and those of its `services` section, are dotted: `s3.addressing_style`, `sts.endpoint_url`.
  std::map<std::string, std::string, std::less<>> values;

  /// Empty when absent.
  std::string operator[](std::string_view key) const;
  /// The environment variable, else the key.
  [[nodiscard]] std::string setting(const std::string& variable_name, std::string_view key) const;
};

/// An empty name means AWS_PROFILE, else `default`.
Profile read_profile(std::string_view name);

/// The job's `region`, else AWS_REGION, AWS_DEFAULT_REGION, the profile's. It loads no AWS library, so `plan` may ask.
std::optional<std::string> find_region(std::string_view job_region, std::string_view job_profile);

struct Endpoint {
  std::string origin;  ///< `https://host:port`
  std::string path;    ///< what a custom URL has after that, without a final slash
  std::string signing_region;
  bool custom = false;
};

/// AWS_ENDPOINT_URL_<ID>, AWS_ENDPOINT_URL, the profile's `services`, its `endpoint_url`; else empty.
std::string custom_endpoint_url(const Profile& profile, std::string_view service_id);
/// The custom one, else AWS's own in the region's partition.
Endpoint endpoint_of(const Profile& profile, Service service, const std::string& region);

}  // namespace sortie::aws
