#pragma once

#include <optional>

#include "aws/session.hpp"

namespace sortie::aws {

/// The request for an operation, in its service's protocol. It points into `body`.
Request encode(Service service, std::string_view operation, const Value& input, std::string& body);

/// Empty when the body is not what that protocol answers.
std::optional<Value> decode(Service service, std::string_view operation, std::string_view body);

/// What is wrong with a reply, if anything. It leaves `endpoint` and `maybe_carried_out` to the caller.
std::optional<Failure> failure_of(const Request& request, const HttpReply& reply);

}  // namespace sortie::aws
