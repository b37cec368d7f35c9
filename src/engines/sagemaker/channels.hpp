#pragma once

#include <string>
#include <string_view>

#include "engines/sagemaker/training_job_spec.hpp"

namespace sortie::sagemaker {

/// The channel that brings runner.pyz, node.json and the bundle.
inline constexpr std::string_view runner_channel = "sortie";

/// The request's `InputDataConfig`: the user's channels, then those that bring the code and our runner.
Value channels_of(const TrainingJobSpec& spec);

/// The mode of channels that name none.
std::string input_mode_of(const TrainingJobSpec& spec);

/// Where the container finds a channel.
std::string channel_folder(std::string_view name);

/// Whether the code's archive comes in a channel of its own, as when the toolkit has no network to download it.
bool has_code_channel(const TrainingJobSpec& spec);
/// That archive, in the container.
std::string code_in_channel(const TrainingJobSpec& spec);

/// Where the local files that `gather` listed under `name` will be.
aws::S3Uri uploaded_uri(const TrainingJobSpec& spec, std::string_view name);

}  // namespace sortie::sagemaker
