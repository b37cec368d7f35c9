#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/finding.hpp"
#include "core/container/tool.hpp"

/// Reads the files of a build: its Dockerfile, its `.dockerignore` and its context.
namespace sortie::image {

/// The images that a Dockerfile takes from outside, with its `ARG`s filled in.
struct BaseImages {
  /// Each once: of `FROM`, `COPY --from`, `RUN --mount=from=` and `# syntax=`. Stages and `scratch` are not among them.
  Strings all;
  /// What the last stage is built on, through any stages between. Empty when there is no `FROM`.
  std::string of_result;
};

BaseImages base_images(std::string_view dockerfile, const Named<std::string>& build_args);

/// The patterns of what `COPY` and `ADD` take from the context. One that is not known before the build is `*`.
Strings copied_patterns(std::string_view dockerfile);

/// The rules of a `.dockerignore`. They are not git's: a pattern starts at the top of the context, and `!` can bring
/// back a file from a folder that is left out. Paths are relative to the context.
class Dockerignore {
 public:
  explicit Dockerignore(std::string_view text);

  [[nodiscard]] bool ignores(std::string_view path) const;
  /// Whether a `!` could bring back something below an ignored folder.
  [[nodiscard]] bool has_exception_below(std::string_view folder) const;

 private:
  struct Rule {
    std::string pattern;
    bool is_exception = false;
  };
  std::vector<Rule> rules_;
};

/// Names all that this machine puts into a build: the files that the container tool is sent, with their permissions,
/// the Dockerfile and the arguments. Times and owners do not count, so a colleague's checkout gives the same.
std::string digest_of_inputs(const container::ContainerTool& tool, const container::Build& build);

/// An error for each of `secret_files` that the container tool would be sent, and for each key file that the Dockerfile
/// would copy without naming it.
void check_context(const container::ContainerTool& tool, const container::Build& build,
                   const std::vector<std::filesystem::path>& secret_files, Findings& findings);

}  // namespace sortie::image
