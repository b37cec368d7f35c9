#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/types.hpp"

namespace sortie::deploy {

/// A model and the endpoint that serves it, in the words of the SDK's `Model` and `deploy`. `keys.cpp` says what they
/// mean.
struct Deployment {
  Value document;  ///< all keys as they were given, with the versions that choose the image

  Value model_data;
  std::optional<WrittenPath> entry_point;
  std::optional<WrittenPath> source_dir;
  std::vector<WrittenPath> dependencies;
  std::optional<std::string> code_location;
  std::optional<std::string> model_kms_key;

  std::string framework;
  std::optional<std::string> image_uri;
  Value image_config;
  Named<std::string> env;
  int container_log_level = 0;
  std::optional<int> model_server_workers;
  std::string role;
  Strings subnets;
  Strings security_group_ids;
  bool enable_network_isolation = false;

  std::string instance_type;
  int initial_instance_count = 0;
  Value serverless;
  std::optional<int> volume_size;
  std::optional<Seconds> download_timeout;
  std::optional<Seconds> startup_timeout;
  std::optional<std::string> inference_ami_version;
  std::optional<std::string> kms_key;

  std::optional<std::string> model_name;
  std::optional<std::string> endpoint_name;
  std::optional<std::string> base_name;
  Named<std::string> tags;
  std::string region;
  std::string profile;
  std::optional<std::string> default_bucket;
  std::string default_bucket_prefix;

  [[nodiscard]] bool is_serverless() const { return serverless.is_map(); }
  /// Where the model lies, in S3 or on this machine. Empty when there is none.
  [[nodiscard]] std::optional<WrittenPath> model_location() const;
  /// Whether `source_dir` is a `.tar.gz`, which is unpacked over the model's own code, and no folder, which replaces
  /// it.
  [[nodiscard]] bool source_is_archive() const;
};

const job::Shape& deployment_shape();

/// Reads `keys`, and fills their gaps from `place`, a loaded job that says where AWS is, and from `defaults`, the SDK's
/// defaults files.
Deployment decode(Value keys, const Value& place, const Value& defaults, Findings& findings);

}  // namespace sortie::deploy
