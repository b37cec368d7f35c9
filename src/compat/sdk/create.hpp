#pragma once

#include <string>

#include "aws/session.hpp"

namespace sortie::sdk {

/// Sends SageMaker's `Create<kind>`, for a kind whose names are unique, such as `TransformJob`. After an unclear answer
/// it asks whether the thing exists before it sends again.
void create_once(aws::Session& session, const std::string& kind, const Value& request);

}  // namespace sortie::sdk
