#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sortie::container {

/// An image's name: `[REGISTRY/]PATH[:TAG][@DIGEST]`.
struct Reference {
  std::string registry;  ///< a host, with its port
  std::string path;
  std::string tag;
  std::string digest;

  /// Splits any text; see `is_valid`.
  static Reference of(std::string_view text);

  [[nodiscard]] bool is_valid() const;
  /// Without tag and digest.
  [[nodiscard]] std::string repository() const { return registry.empty() ? path : registry + "/" + path; }
};

struct EcrRegistry {
  std::string account;
  std::string region;

  /// Empty unless the host is a private ECR registry's.
  static std::optional<EcrRegistry> of(std::string_view host);
};

}  // namespace sortie::container
