#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/value.hpp"
#include "job/job.hpp"
#include "job/types.hpp"

namespace sortie::sagemaker {

/// SageMaker takes no job without a time limit. This is the SDK's.
inline constexpr Seconds default_max_run = std::chrono::days(1);
inline Seconds max_run_of(const Job& job) { return job.max_run.value_or(default_max_run); }

enum class RunnerKey { automatic, toolkit, sortie };

struct InstanceGroup {
  std::string name;
  std::string type;
  int count = 0;
};

/// The keys of the SDK's estimator that only SageMaker reads. `estimator.cpp` says what they mean.
struct Estimator {
  std::optional<std::string> role;
  std::optional<std::string> profile;
  RunnerKey runner = RunnerKey::automatic;
  Named<std::string> tags;
  std::optional<bool> enable_sagemaker_metrics;
  Value experiment_config;
  Strings container_entry_point;
  Strings container_arguments;

  std::vector<InstanceGroup> instance_groups;
  int volume_size = 0;
  bool use_spot_instances = false;
  std::optional<Seconds> max_wait;
  std::optional<Seconds> keep_alive_period;
  std::optional<std::string> training_plan;
  std::optional<int> max_retry_attempts;
  std::optional<bool> enable_infra_check;

  std::string input_mode;
  std::optional<WrittenPath> model_uri;
  std::string model_channel_name;
  std::optional<std::string> output_path;
  std::optional<std::string> code_location;
  std::optional<std::string> checkpoint_s3_uri;
  std::optional<std::string> default_bucket;
  std::optional<std::string> default_bucket_prefix;
  bool disable_output_compression = false;

  Strings subnets;
  Strings security_group_ids;
  bool enable_network_isolation = false;
  bool encrypt_inter_container_traffic = false;
  std::optional<std::string> output_kms_key;
  std::optional<std::string> volume_kms_key;
  std::optional<std::string> training_repository_access_mode;
  std::optional<std::string> training_repository_credentials_provider_arn;
  std::optional<bool> enable_remote_debug;
  std::optional<bool> enable_session_tag_chaining;

  Value debugger_hook_config;
  Value rules;
  Value profiler_config;
  std::optional<bool> disable_profiler;
  Value tensorboard_output_config;
};

std::vector<job::KeyGroup> keys();
Estimator estimator_of(const Job& job);

/// The type of `tags`: a map, or the API's list of `{Key, Value}`.
job::Type<Named<std::string>> tags_type();

// adapt.cpp

/// What the SDK's defaults files hold under `SageMaker`, the user's merged over the administrator's.
Value read_defaults(Findings& findings);

/// Fills what the job leaves out from the SDK's defaults files, the administrator's and the user's.
void apply_defaults_files(Value& document, Findings& findings);

/// Instances with disks of their own encrypt them in hardware, and SageMaker refuses a key for them.
bool takes_volume_key(const Value& instance_type);

/// Hands a job with the instance type `local` or `local_gpu` to local containers. False for any other job.
bool hand_to_local_containers(Value& document);

}  // namespace sortie::sagemaker
