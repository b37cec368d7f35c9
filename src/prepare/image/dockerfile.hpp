#pragma once

#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace sortie::image {

/// The images that a Dockerfile takes from outside, with its `ARG`s filled in.
struct BaseImages {
  /// Each once: of `FROM`, `COPY --from`, `RUN --mount=from=` and `# syntax=`. Stages and `scratch` are not among them.
  Strings all;
  /// What the last stage is built on, through any stages between. Empty when there is no `FROM`.
  std::string of_result;
};

BaseImages base_images(std::string_view dockerfile, const Named<std::string>& build_args);

}  // namespace sortie::image
