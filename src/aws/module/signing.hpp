#pragma once

#include <optional>

#include "aws/transport.hpp"

namespace sortie::aws {

struct Signed {
  std::string target;
  Headers headers;
};

/// Call once, before `sign`. It is much cheaper than the SDK's InitAPI, and starts no thread.
void start_signing();

/// SigV4 in the headers or, given a lifetime, in the query.
std::optional<Signed> sign(const HttpRequest& request, std::optional<Seconds> lifetime = std::nullopt);

}  // namespace sortie::aws
