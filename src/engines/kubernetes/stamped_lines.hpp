#pragma once

#include <string>
#include <string_view>

#include "engines/engine.hpp"

namespace sortie::kubernetes {

/// How far a container's log has been read: to the `repeats`-th line that bears `stamp`. Kubernetes has no cursor, it
/// seeks only to whole seconds, and the stamps of standard output and standard error are not in order.
struct Bookmark {
  std::string stamp;
  int repeats = 0;
};

inline constexpr std::string_view rotation_mark =
    "sortie: the machine has rotated this log, so lines may be missing here\n";

/// From what `kubectl logs --timestamps` gave, starting at or before the bookmark, takes the lines after it, with
/// their stamps set apart, and moves it. A last line that has no end is left for later, unless the log is `whole`.
/// `opening_line` is left out.
LogChunk take_new_lines(std::string_view stamped, Bookmark& bookmark, bool whole);

/// Whether the answer holds a line of the container's.
bool has_lines(std::string_view stamped);

/// Whether a log, read for the first time, has lost its beginning. Kubernetes does not say. Without `opening_line` to
/// go by, the sign is a long log that begins well after its container has `started`.
bool lacks_its_beginning(std::string_view stamped, bool has_opening_line, Time started);

}  // namespace sortie::kubernetes
