#pragma once

#include "aws/module/http.hpp"

namespace sortie::aws {

/// Asks one of the SDK's credential providers, starting the SDK if need be. `http` must last as long as the process.
Keys load_sdk_keys(const KeyRequest& request, Http& http);

}  // namespace sortie::aws
