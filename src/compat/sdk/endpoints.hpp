#pragma once

#include "compat/sdk/context.hpp"

/// The operations behind the SDK's models and predictors. Their rules are those of `hosting`.
namespace sortie::sdk {

/// The deployment keys that the run `run` hands down, with the job keys `keys` merged over its own.
Value model_keys(Context& context);
/// Deploys `keys`, or shows what that would send. `run` is the run that they came from, if any.
Value deploy(Context& context);
Value deploy_plan(Context& context);
/// Sends `body`, in base64, to the endpoint `name`.
Value invoke(Context& context);
/// Deletes the `resource` (`Model`, `EndpointConfig` or `Endpoint`) called `name`, whoever made it.
Value delete_resource(Context& context);

}  // namespace sortie::sdk
