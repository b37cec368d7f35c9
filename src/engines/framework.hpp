#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/shape.hpp"

namespace sortie::engines {

/// The keys that choose one of the images that AWS publishes.
struct Framework {
  std::string name;
  std::optional<std::string> framework_version;
  std::optional<std::string> py_version;
  std::optional<std::string> transformers_version;
  std::optional<std::string> pytorch_version;
  std::optional<std::string> tensorflow_version;
  Value compiler_config;

  [[nodiscard]] bool is_huggingface() const { return name == "huggingface"; }
  [[nodiscard]] bool has_compiler() const { return compiler_config.is_map(); }
};

struct FrameworkImage {
  std::string uri;
  std::string pytorch_version;  ///< in full; empty in a TensorFlow image
};

std::vector<job::Field> framework_fields();

// These two also take a document that is not yet decoded.

Framework framework_of(const Value& document);
/// The image that the job's versions name, for `training` or `inference`. Empty after a finding.
std::optional<FrameworkImage> find_framework_image(const Value& document, const std::string& instance_type,
                                                   const std::string& region, Findings& findings,
                                                   std::string_view scope = "training");

/// The job's region, else the AWS configuration's. Empty after a finding.
std::string require_region(const Value& document, Findings& findings);

/// For an engine that runs any image: puts `image_uri` in place of the versions, when the job has those alone.
void name_framework_image(Value& document, const std::string& instance_type, Findings& findings);

/// Whether a dotted version is `least` or later. `2.2` is `2.2.0`.
bool is_at_least(std::string_view version, std::string_view least);

}  // namespace sortie::engines
