#pragma once

#include <string>
#include <string_view>

#include "backend/backend.hpp"

namespace sortie::kubernetes {

/// How far a container's log has been read: to the `repeats`-th line that bears `stamp`. Kubernetes has no cursor, it
/// seeks only to whole seconds, and the stamps of standard output and standard error are not in order.
struct Bookmark {
  std::string stamp;
  int repeats = 0;
};

/// From what `kubectl logs --timestamps` gave, starting at or before the bookmark, takes the lines after it, with
/// their stamps set apart, and moves it. A last line that has no end is left for later, unless the log is `whole`.
LogChunk take_new_lines(std::string_view stamped, Bookmark& bookmark, bool whole);

}  // namespace sortie::kubernetes
