#include "core/config/path.hpp"
#include "job/run_inputs.hpp"
#include "job/types.hpp"

namespace sortie::job {
namespace {

Field at_field() {
  return {"at", text().shape, "A path inside the code at which the input appears too, such as `data/train`."};
}

/// In one spelling. The top of the code is empty.
std::optional<std::string> place_in_code(const Value& at) {
  if (!at.is_text()) return std::nullopt;
  std::string path = std::filesystem::path(at.text()).lexically_normal();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path == "." ? "" : path;
}

/// A map of `rows` and `at`. `read` sees the rows alone.
Type<Channel> placeable(std::vector<Field> rows, Strings markers, Channel (*read)(const Value&)) {
  rows.push_back(at_field());
  return {fields(std::move(rows), std::move(markers)), [read](const Value& value) {
            Value rest = value;
            rest.erase("at");
            Channel channel = read(rest);
            channel.at = place_in_code(value["at"]);
            return channel;
          }};
}

Channel of_settings(const Value& settings) { return {.settings = settings}; }

Type<Channel> bare_location() {
  return converted<Channel>(path(), [](const WrittenPath& location) { return Channel{.location = location}; });
}

Type<Channel> training_input() {
  return placeable(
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
      {"s3_data"},
      [](const Value& value) { return Channel{.location = WrittenPath::of(value["s3_data"]), .settings = value}; });
}

Type<Channel> file_system_input() {
  return placeable(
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
      {"file_system_id", "file_system_type", "directory_path"}, of_settings);
}

Type<Channel> claim_input() {
  return placeable(
      {{.name = "claim", .shape = text().shape, .meaning = "A Kubernetes persistent volume claim.", .required = true},
       {"path", path().shape, "The folder on the claim; by default all of it."}},
      {"claim"}, [](const Value& value) {
        return Channel{.location = WrittenPath::of(value["path"]), .claim = value["claim"].text()};
      });
}

Type<Channel> written_input() {
  return placeable({{.name = "files",
                     .shape = map_of(text()).shape,
                     .meaning = "SageMaker: the channel's files, each as its name and its text.",
                     .required = true}},
                   {"files"}, of_settings);
}

Type<Channel> path_input(Strings markers) {
  return placeable({{.name = "path", .shape = path().shape, .meaning = "A path, or an S3 URI.", .required = true}},
                   std::move(markers),
                   [](const Value& value) { return Channel{.location = WrittenPath::of(value["path"])}; });
}

Type<Channel> run_input() {
  return placeable(
      {{.name = "run",
        .shape = text().shape,
        .meaning = "The run whose result this is, such as `last` or `SWEEP/best`. The job waits for it.",
        .required = true},
       {"part", one_of({"model", "output", "checkpoints", "files"}).shape, "Which of its results.", "model"}},
      {"run", "part"}, channel_of_run);
}

/// `inputs: {path: data}` and `inputs: {run: data}` are channels of those names.
Type<Channel> channel(bool is_named) {
  static const std::vector others{bare_location(), training_input(), file_system_input(), claim_input(),
                                  written_input()};
  auto forms = others;
  if (is_named) forms.push_back(run_input());
  forms.push_back(path_input(is_named ? Strings{"path", "at"} : Strings{"at"}));
  return either<Channel>(forms);
}

}  // namespace

Type<Named<Channel>> channels() {
  const auto alone =
      converted<Named<Channel>>(channel(false), [](const Channel& one) { return Named<Channel>{{"training", one}}; });
  return either<Named<Channel>>({alone, map_of(channel(true))});
}

std::string key_of_channel(const Job& job, std::string_view name) {
  return job.document["inputs"].contains(name) ? config::child_key("inputs", name) : "inputs";
}

}  // namespace sortie::job
