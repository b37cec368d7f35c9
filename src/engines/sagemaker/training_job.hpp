#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "aws/s3.hpp"
#include "aws/s3_uri.hpp"
#include "aws/session.hpp"
#include "engines/engine.hpp"

/// One SageMaker training job, as DescribeTrainingJob tells of it.
namespace sortie::sagemaker {

/// Empty when there is no such job.
std::optional<Value> describe_training_job(aws::Session& session, const std::string& name);

/// `details` has `lacking: capacity` while the job waits for instances, or when it ended for want of them.
Status status_of(const Value& description);

/// The whole number that follows `label` in one of SageMaker's messages.
std::optional<int> number_after(std::string_view text, std::string_view label);

/// The nodes of a request or a description.
int node_count_of(const Value& description);

/// Whether the described job could have been made by this request.
bool has_content_of(const Value& description, const Value& request);

/// Whether a job with this ARN and time of creation is not older than the run, nor known to be another run's.
bool may_belong_to(const UnconfirmedRun& sought, const std::string& arn, Time created);

/// The prefix under which the job leaves its model and output.
aws::S3Uri results_folder(const Value& description);

/// Unpacks the job's results in `into`/model and `into`/output.
void fetch_results(aws::S3& s3, const Value& description, const std::filesystem::path& into);

// attach.cpp: the way back from DescribeTrainingJob's answer to a job's keys.

/// With a `framework`, the job must have run one of its images, or an image that is no other framework's.
Value keys_of_training_job(aws::Session& session, const Value& description, const std::string& framework,
                           const std::string& model_channel_name);

/// Where the job leaves its model: the URI of an archive, or else an `uncompressed_model`.
Value model_data_of(const Value& description);
/// The API's ModelDataSource for a folder.
Value uncompressed_model(const aws::S3Uri& folder);

/// `pytorch` or `huggingface` for one of AWS's training images; else empty.
std::string framework_of_training_image(const std::string& uri);
/// Where `image_uri` is such an image, puts its framework and versions in its place.
void name_versions_of_image(Value& keys);

/// Debugger and Profiler are closed to newer accounts.
bool is_about_debugger(std::string_view refusal);
inline constexpr std::string_view without_debugger = "set `debugger_hook_config: false` and `disable_profiler: true`";

}  // namespace sortie::sagemaker
