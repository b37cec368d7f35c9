#pragma once

#include <memory>
#include <optional>
#include <string>

#include "prepare/image/store.hpp"

namespace sortie::image {

/// Finds or builds the image of a valid spec. docs/images.md lists the tags through which one launch finds another's
/// work.
class Builder {
 public:
  Builder(BuildSpec spec, Progress& progress);

  /// The image, when the spec needs no build. Otherwise nothing, and an error among the findings if it cannot be
  /// built. With `Pulling::never` this changes nothing, and what cannot be asked is a note.
  std::optional<std::string> find(Pulling pulling, Findings& findings);
  /// After a `find` that gave neither image nor error: builds and publishes. `launch` makes its tag unique.
  std::string build(const std::string& launch);

 private:
  std::optional<std::string> look_up(Pulling pulling, Findings& findings);
  std::optional<std::string> require(const std::string& tag, Pulling pulling, Findings& findings);
  [[nodiscard]] std::string full_tag() const { return spec_.repository.tag + "-full"; }
  [[nodiscard]] std::string tag_of_inputs() const;
  void log_in_to_bases(const container::Build& build);
  void also_publish(const std::string& image, const std::string& tag);

  BuildSpec spec_;
  Progress& progress_;
  std::unique_ptr<Store> store_;
  std::string inputs_tag_;
  std::string full_image_;
};

}  // namespace sortie::image
