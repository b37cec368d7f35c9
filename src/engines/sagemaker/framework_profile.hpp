#pragma once

#include <string>

#include "core/config/value.hpp"
#include "job/rules/rule.hpp"

/// The SDK's FrameworkProfile (debugger/framework_profile.py and metrics_config.py).
namespace sortie::sagemaker {

/// The request's `ProfilingParameters`.
Value framework_profile_parameters(const Value& profile);

/// Reports ranges that are given both in steps and in time.
void check_framework_profile(const Value& profile, const std::string& key, rules::Report& report);

}  // namespace sortie::sagemaker
