#pragma once

#include <optional>

#include "aws/transport.hpp"

namespace sortie::aws {

/// Call once, before `sign`. It is much cheaper than the SDK's InitAPI, and starts no thread.
void start_signing();

/// The request's headers, and those of SigV4.
std::optional<Headers> sign(const HttpRequest& request);

}  // namespace sortie::aws
