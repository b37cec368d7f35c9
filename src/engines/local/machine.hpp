#pragma once

#include "core/base/descriptor.hpp"

namespace sortie::local {

/// A free TCP port, which no other Sortie on this machine takes while `claim` is open.
struct ReservedPort {
  int number = 0;
  Descriptor claim;
};

ReservedPort reserve_port();

/// Kills and reaps every child, and each orphan that this leaves.
void kill_all_descendants();

}  // namespace sortie::local
