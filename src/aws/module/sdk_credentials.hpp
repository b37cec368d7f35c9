#pragma once

#include "aws/module/http.hpp"

namespace sortie::aws {

/// Asks one of the SDK's credential providers, starting the SDK if need be. `http` must last as long as the process.
Credentials load_sdk_credentials(const CredentialRequest& request, Http& http);

}  // namespace sortie::aws
