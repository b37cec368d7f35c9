#pragma once

#include <string>

#include "job/rules/rule.hpp"
#include "core/config/value.hpp"

/// The SDK's FrameworkProfile (debugger/framework_profile.py and metrics_config.py).
namespace sortie::sagemaker {

/// The request's `ProfilingParameters`.
Value framework_profile_parameters(const Value& profile);

/// Reports ranges that are given both in steps and in time.
void check_framework_profile(const Value& profile, const std::string& key, check::Report& report);

}  // namespace sortie::sagemaker
