#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"

namespace sortie::image {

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

}  // namespace sortie::image
