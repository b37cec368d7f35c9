#include "core/config/path.hpp"
#include "job/types.hpp"

namespace sortie::job {
namespace {

Type<Channel> bare_location() {
  return converted<Channel>(path(), [](const WrittenPath& location) { return Channel{.location = location}; });
}

Type<Channel> training_input() {
  const auto shape = fields(
      {
          {.name = "s3_data", .shape = path().shape, .meaning = "The S3 URI, or a local path.", .required = true},
          {"s3_data_type", one_of({"S3Prefix", "ManifestFile", "AugmentedManifestFile", "Converse"}).shape,
           "What the URI names.", "S3Prefix"},
          {"distribution", one_of({"FullyReplicated", "ShardedByS3Key"}).shape, "Whether each node gets all of it.",
           "FullyReplicated"},
          {"compression", one_of({"None", "Gzip"}).shape, "How the data is compressed, for Pipe mode."},
          {"content_type", text().shape, "The data's MIME type."},
          {"record_wrapping", one_of({"None", "RecordIO"}).shape, "Whether each object is wrapped as a record."},
          {"input_mode", one_of({"File", "FastFile", "Pipe"}).shape, "How the data reaches the node."},
          {"attribute_names", texts().shape, "The attributes to take from an augmented manifest."},
          {"instance_groups", texts().shape, "The instance groups that get the channel."},
          {"shuffle_config",
           fields({{.name = "seed",
                    .shape = long_integer().shape,
                    .meaning = "The seed of the order.",
                    .required = true}}),
           "Shuffles the objects."},
          {"model_access_config", open_map().shape, "The API's ModelAccessConfig."},
          {"hub_access_config", open_map().shape, "The API's HubAccessConfig."},
      },
      {"s3_data"});
  return {shape,
          [](const Value& value) { return Channel{.location = WrittenPath::of(value["s3_data"]), .settings = value}; }};
}

Type<Channel> file_system_input() {
  const auto shape = fields(
      {
          {.name = "file_system_id",
           .shape = text().shape,
           .meaning = "The file system, as `fs-...`.",
           .required = true},
          {.name = "file_system_type",
           .shape = one_of({"EFS", "FSxLustre"}).shape,
           .meaning = "Its kind.",
           .required = true},
          {.name = "directory_path", .shape = text().shape, .meaning = "The folder on it.", .required = true},
          {"file_system_access_mode", one_of({"ro", "rw"}).shape, "Whether the job may write.", "ro"},
          {"content_type", text().shape, "The data's MIME type."},
      },
      {"file_system_id", "file_system_type", "directory_path"});
  return {shape, [](const Value& value) { return Channel{.settings = value}; }};
}

Type<Channel> claim_input() {
  return record<Channel>({key("claim", &Channel::claim, text(), "A Kubernetes persistent volume claim.").required(),
                          key("path", &Channel::location, path(), "The folder on the claim; by default all of it.")},
                         {"claim"});
}

Type<Channel> written_input() {
  const auto shape = fields({{.name = "files",
                              .shape = map_of(text()).shape,
                              .meaning = "SageMaker: the channel's files, each as its name and its text.",
                              .required = true}},
                            {"files"});
  return {shape, [](const Value& value) { return Channel{.settings = value}; }};
}

const Type<Channel>& channel() {
  static const auto type =
      either<Channel>({bare_location(), training_input(), file_system_input(), claim_input(), written_input()});
  return type;
}

}  // namespace

Type<Named<Channel>> channels() {
  const auto alone =
      converted<Named<Channel>>(channel(), [](const Channel& one) { return Named<Channel>{{"training", one}}; });
  return either<Named<Channel>>({alone, map_of(channel())});
}

std::string key_of_channel(const Job& job, std::string_view name) {
  return job.document["inputs"].contains(name) ? config::child_key("inputs", name) : "inputs";
}

}  // namespace sortie::job
