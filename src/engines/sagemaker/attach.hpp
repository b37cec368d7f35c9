#pragma once

#include <string>

#include "aws/s3_uri.hpp"
#include "aws/session.hpp"

/// The way back from DescribeTrainingJob's answer to a job's keys.
namespace sortie::sagemaker {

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

}  // namespace sortie::sagemaker
