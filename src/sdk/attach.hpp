#pragma once

#include "sdk/context.hpp"

namespace sortie::sdk {

/// The job keys of the training job `name`: the way back from a request to an estimator. With a `framework`, the job
/// must have run one of its images, or an image that is no other framework's.
Value attach(Context& context);

/// `model_data`: where the training job `name` leaves its model, as the SDK's `Model` takes it.
Value model(Context& context);

}  // namespace sortie::sdk
