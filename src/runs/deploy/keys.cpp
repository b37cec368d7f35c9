#include "runs/deploy/keys.hpp"

#include <array>

#include "core/catalog/limits.hpp"
#include "core/config/path.hpp"
#include "engines/framework.hpp"
#include "engines/sagemaker/estimator.hpp"
#include "job/instance_names.hpp"

namespace sortie::deploy {
namespace {

/// A map with known keys that stays a Value, with their defaults filled in.
job::Type<Value> with_defaults(std::vector<job::Field> rows) {
  const job::ShapePtr shape = job::fields(std::move(rows));
  return {shape, [shape](Value given) {
            for (const auto& field : shape->fields) {
              if (given.is_map() && !given.contains(field.name)) given.set_if_given(field.name, field.fallback);
            }
            return given;
          }};
}

job::Table<Deployment> make_key_table() {
  using namespace job;
  using D = Deployment;
  constexpr int info_level = 20;
  const auto serverless = with_defaults(
      {{"memory_size_in_mb", integer(1024, 6144).shape, "The memory of each copy.", 2048},
       {"max_concurrency", integer(1, 200).shape, "How many requests it serves at once.", 5},
       {"provisioned_concurrency", integer(1, 200).shape, "How many copies are kept warm, and paid for."}});
  const auto volume = catalog::limit("hosting.volume.gigabytes");
  return {
      key("model_data", &D::model_data, either<Value>({unread(path().shape), open_map()}),
          "The model: an archive or a folder, in S3 or here, or the API's ModelDataSource."),
      key("entry_point", &D::entry_point, path(), "The script with `model_fn` and the other handlers."),
      key("source_dir", &D::source_dir, path(), "A folder or an archive with the script and its neighbours."),
      key("dependencies", &D::dependencies, list_of(path()), "Files and folders for `code/lib`."),
      key("code_location", &D::code_location, text(), "The S3 prefix for the repacked model."),
      key("model_kms_key", &D::model_kms_key, text(), "The key that encrypts the repacked model."),
      key("framework", &D::framework, one_of({"pytorch", "huggingface", "none"}), "Whose images and variables apply.")
          .by_default("pytorch"),
      key("image_uri", &D::image_uri, text(), "An image of your own that serves."),
      key("image_config", &D::image_config, open_map(), "The API's ImageConfig, for a private registry."),
      key("env", &D::env, map_of(text()), "The container's variables."),
      key("container_log_level", &D::container_log_level, integer(), "A level of Python's logging.")
          .by_default(info_level),
      key("model_server_workers", &D::model_server_workers, integer(), "The server's processes on each instance."),
      key("role", &D::role, text(), "The name or ARN of the role that the endpoint runs as."),
      key("subnets", &D::subnets, texts(), "The VPC's subnets."),
      key("security_group_ids", &D::security_group_ids, texts(), "The VPC's security groups."),
      key("enable_network_isolation", &D::enable_network_isolation, boolean(), "Cuts the container off."),
      key("instance_type", &D::instance_type, text(), "The type that serves."),
      key("initial_instance_count", &D::initial_instance_count, integer(1), "How many serve.").by_default(1),
      key("serverless_inference_config", &D::serverless, serverless, "In place of instances."),
      key("volume_size", &D::volume_size, integer(static_cast<int>(volume.least), static_cast<int>(volume.most)),
          "Each instance's disk, in GB."),
      key("model_data_download_timeout", &D::download_timeout, duration(), "The time to download the model."),
      key("container_startup_health_check_timeout", &D::startup_timeout, duration(), "The time to become healthy."),
      key("inference_ami_version", &D::inference_ami_version, text(), "The instances' machine image."),
      key("kms_key", &D::kms_key, text(), "The key that encrypts their disks."),
      key("model_name", &D::model_name, text(), "The model's name."),
      key("endpoint_name", &D::endpoint_name, text(), "The name of the endpoint and of its configuration."),
      key("base_name", &D::base_name, text(), "The start of generated names."),
      key("tags", &D::tags, sagemaker::tags_type(), "Tags for all three."),
      key("region", &D::region, text(), "The AWS region."),
      key("profile", &D::profile, text(), "The AWS profile."),
      key("default_bucket", &D::default_bucket, text(), "The bucket, when there is no `code_location`."),
      key("default_bucket_prefix", &D::default_bucket_prefix, text(), "A prefix in that bucket."),
  };
}

job::ShapePtr shape_of_keys(const job::Table<Deployment>& table) {
  auto rows = job::fields_of(table);
  for (auto& field : engines::framework_fields()) {
    if (field.name.ends_with("_version")) rows.push_back(std::move(field));
  }
  return job::fields(std::move(rows));
}

// Each key, and its path below `SageMaker` in a defaults file (sagemaker/config/config_schema.py).
constexpr auto paths_of_defaults = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"role", "Model.ExecutionRoleArn"},
    {"subnets", "Model.VpcConfig.Subnets"},
    {"security_group_ids", "Model.VpcConfig.SecurityGroupIds"},
    {"enable_network_isolation", "Model.EnableNetworkIsolation"},
    {"env", "Model.PrimaryContainer.Environment"},
});

void settle_instance_type(Value& keys, const Value& aliases, Findings& findings) {
  Value own = Value::map({{"instance_type", keys["instance_type"]}, {"instance_aliases", aliases}});
  Findings found;
  job::settle_instance_names(own, found);
  // The catalog has the types that train, and many more serve.
  std::erase_if(found, [](const Finding& finding) { return finding.code == "instance.unlisted-type"; });
  findings.append_range(found);
  keys.set_if_given("instance_type", own["instance_type"]);
}

}  // namespace

std::optional<WrittenPath> Deployment::model_location() const {
  const Value& written = model_data.is_map() ? model_data["S3DataSource"]["S3Uri"] : model_data;
  return written.is_text() ? std::optional(WrittenPath::of(written)) : std::nullopt;
}

bool Deployment::source_is_archive() const {
  return source_dir && (source_dir->is_s3() || source_dir->text.ends_with(".tar.gz"));
}

const job::Shape& deployment_shape() {
  static const job::ShapePtr shape = shape_of_keys(make_key_table());
  return *shape;
}

Deployment decode(Value keys, const Value& place, const Value& defaults, Findings& findings) {
  const auto fill = [&](std::string_view key, const Value& value) {
    if (keys[key].is_null()) keys.set_if_given(key, value);
  };
  for (const char* key : {"region", "profile", "default_bucket", "default_bucket_prefix"}) fill(key, place[key]);
  for (const auto& [key, path] : paths_of_defaults) fill(key, config::lookup(defaults, path));
  settle_instance_type(keys, place["instance_aliases"], findings);
  if (sagemaker::takes_volume_key(keys["instance_type"])) fill("kms_key", defaults["EndpointConfig"]["KmsKeyId"]);

  static const auto table = make_key_table();
  job::validate(keys, deployment_shape(), "", findings);
  Deployment deployment;
  job::read_into(deployment, table, keys);
  deployment.region = engines::require_region(keys, findings);
  deployment.document = std::move(keys);
  return deployment;
}

}  // namespace sortie::deploy
