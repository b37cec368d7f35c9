#include <algorithm>
#include <array>
#include <filesystem>

#include "core/base/environment.hpp"
#include "core/base/error.hpp"
#include "core/catalog/instances.hpp"
#include "core/config/merge.hpp"
#include "core/config/path.hpp"
#include "core/config/read.hpp"
#include "engines/sagemaker/estimator.hpp"
#include "job/instance_names.hpp"

namespace sortie::sagemaker {
namespace {

namespace fs = std::filesystem;

struct Default {
  std::string_view key;
  std::string_view path;  ///< below `SageMaker`
};

// sagemaker/config/config_schema.py
constexpr std::array defaults_by_key{
    Default{"role", "TrainingJob.RoleArn"},
    Default{"environment", "TrainingJob.Environment"},
    Default{"subnets", "TrainingJob.VpcConfig.Subnets"},
    Default{"security_group_ids", "TrainingJob.VpcConfig.SecurityGroupIds"},
    Default{"output_kms_key", "TrainingJob.OutputDataConfig.KmsKeyId"},
    Default{"enable_network_isolation", "TrainingJob.EnableNetworkIsolation"},
    Default{"encrypt_inter_container_traffic", "TrainingJob.EnableInterContainerTrafficEncryption"},
    Default{"disable_profiler", "TrainingJob.ProfilerConfig.DisableProfiler"},
    Default{"debugger_hook_config", "PythonSDK.Modules.Estimator.DebugHookConfig"},
    Default{"default_bucket", "PythonSDK.Modules.Session.DefaultS3Bucket"},
    Default{"default_bucket_prefix", "PythonSDK.Modules.Session.DefaultS3ObjectKeyPrefix"},
};

/// The document is not decoded yet, so a key may still have its name of SDK v1.
const Value& under_either_name(const Value& document, const std::string& key) {
  return document[key].is_null() ? document["train_" + key] : document[key];
}

Value read_defaults_file(const std::string& override_variable, const fs::path& usual_folder, Findings& findings) {
  const auto named = variable(override_variable);
  if (named && named->starts_with("s3://")) {
    findings.push_back({.code = "defaults.in-s3",
                        .message = override_variable + " names a defaults file in S3, which a plan cannot read",
                        .hint = "copy it to this machine, and point the variable there"});
    return {};
  }
  std::error_code counts_as_absent;
  fs::path file = named ? fs::path(*named) : usual_folder / "sagemaker";
  if (!named || fs::is_directory(file, counts_as_absent)) file /= "config.yaml";
  if (fs::exists(file, counts_as_absent)) return config::read_document(file)["SageMaker"];
  if (named)
    findings.push_back({.code = "defaults.missing",
                        .message = override_variable + " names " + file.string() + ", which does not exist",
                        .hint = "correct or unset it"});
  return {};
}

bool any_takes_volume_key(const Value& document) {
  return takes_volume_key(under_either_name(document, "instance_type")) ||
         std::ranges::any_of(document["instance_groups"].items(),
                             [](const Value& group) { return takes_volume_key(group["instance_type"]); });
}

void add_tags(Value& document, const Value& defaults) {
  for (const Value& tag : defaults.items()) {
    Value& tags = document.slot("tags");
    const auto has_key = [&](const Value& own) { return own["Key"] == tag["Key"]; };
    if (tags.is_map()) {
      if (!tags.contains(tag["Key"].text())) tags.set(tag["Key"].text(), tag["Value"]);
    } else if ((tags.is_list() || tags.is_null()) && std::ranges::none_of(tags.items(), has_key)) {
      tags.push(tag);
    }
  }
}

}  // namespace

bool takes_volume_key(const Value& instance_type) {
  const auto* known = catalog::find_instance(instance_type.text());
  if (known != nullptr && known->nvme_gb > 0) return false;
  // The SDK's rule, for the types that the catalog does not know well.
  const auto family = catalog::family_of(instance_type.text());
  constexpr std::array with_own_disks{"g5", "g6", "p5", "trn1"};
  return !family.empty() && !family.contains('d') &&
         std::ranges::none_of(with_own_disks, [&](const char* start) { return family.starts_with(start); });
}

Value read_defaults(Findings& findings) {
  const std::string site_folders = variable("XDG_CONFIG_DIRS").value_or("/etc/xdg");
  Value defaults =
      read_defaults_file("SAGEMAKER_ADMIN_CONFIG_OVERRIDE", site_folders.substr(0, site_folders.find(':')), findings);
  if (const Value own = read_defaults_file("SAGEMAKER_USER_CONFIG_OVERRIDE", user_config_folder(), findings);
      own.is_map())
    config::merge(defaults, own);
  return defaults;
}

void apply_defaults_files(Value& document, Findings& findings) {
  const Value defaults = read_defaults(findings);
  for (const auto& [key, path] : defaults_by_key) {
    if (document[key].is_null()) document.set_if_given(key, config::lookup(defaults, path));
  }
  if (under_either_name(document, "volume_kms_key").is_null() && any_takes_volume_key(document)) {
    document.set_if_given("volume_kms_key", defaults["TrainingJob"]["ResourceConfig"]["VolumeKmsKeyId"]);
  }
  add_tags(document, defaults["TrainingJob"]["Tags"]);
}

bool hand_to_local_containers(Value& document) {
  const std::string type = under_either_name(document, "instance_type").text();
  if (!job::means_this_machine(type)) return false;
  document.set("backend", "local");
  if (!document["local"].is_null() && !document["local"].is_map()) return true;
  Value& local = document.slot("local");
  if (local["container"].is_null()) local.set("container", true);
  if (type == "local" && local["gpus"].is_null()) local.set("gpus", Value::list());
  return true;
}

}  // namespace sortie::sagemaker
