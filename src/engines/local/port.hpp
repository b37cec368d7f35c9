#pragma once

#include "core/base/descriptor.hpp"

namespace sortie::local {

/// A free TCP port, which no other Sortie on this machine takes while `claim` is open.
struct ReservedPort {
  int number = 0;
  Descriptor claim;
};

ReservedPort reserve_port();

}  // namespace sortie::local
