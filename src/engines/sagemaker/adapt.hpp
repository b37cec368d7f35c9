#pragma once

#include "core/config/value.hpp"

namespace sortie::sagemaker {

/// What the SDK's defaults files hold under `SageMaker`, the user's merged over the administrator's.
Value read_defaults(Findings& findings);

/// Fills what the job leaves out from the SDK's defaults files, the administrator's and the user's.
void apply_defaults_files(Value& document, Findings& findings);

/// Instances with disks of their own encrypt them in hardware, and SageMaker refuses a key for them.
bool takes_volume_key(const Value& instance_type);

/// Hands a job with the instance type `local` or `local_gpu` to local containers. False for any other job.
bool hand_to_local_containers(Value& document);

}  // namespace sortie::sagemaker
