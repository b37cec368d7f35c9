#include "runs/stored_job.hpp"

#include "core/bundle/archive.hpp"
#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "core/config/scalar.hpp"

namespace sortie::runs {
namespace {

constexpr std::string_view stored_source = "<stored job>";

void collect_base_folders(const Value& value, const std::string& key, const std::string& inherited, Value& folders) {
  const auto& source = value.position().source;
  const std::string& folder = source && !source->folder.empty() ? source->folder : inherited;
  if (folder != inherited) folders.set(key, folder);
  for (const auto& entry : value.entries())
    collect_base_folders(entry.value, config::child_key(key, entry.key), folder, folders);
  for (std::size_t index = 0; index < value.items().size(); ++index)
    collect_base_folders(value.item(index), config::item_key(key, index), folder, folders);
}

void restore_base_folders(Value& value, const std::string& key, Position position, const Value& folders) {
  if (folders.contains(key))
    position.source = std::make_shared<const Source>(std::string(stored_source), "", folders[key].text());
  value.place(position);
  for (const auto& entry : value.entries())
    restore_base_folders(value.slot(entry.key), config::child_key(key, entry.key), position, folders);
  for (std::size_t index = 0; index < value.items().size(); ++index)
    restore_base_folders(value.mutable_items()[index], config::item_key(key, index), position, folders);
}

/// JSON has no way to write `1.10`, `017` or `no`, which keys that want text take as they were written.
void collect_spellings(const Value& value, const std::string& key, Value& spellings) {
  if (!value.spelling().empty() && value.spelling() != config::to_json(value))
    spellings.slot("values").set(key, value.spelling());
  for (const auto& entry : value.entries()) {
    const std::string child = config::child_key(key, entry.key);
    if (!entry.key_spelling.empty()) spellings.slot("keys").set(child, entry.key_spelling);
    collect_spellings(entry.value, child, spellings);
  }
  for (std::size_t index = 0; index < value.items().size(); ++index)
    collect_spellings(value.item(index), config::item_key(key, index), spellings);
}

void restore_spellings(Value& value, const std::string& key, const Value& spellings) {
  if (const Value& spelling = spellings["values"][key]; spelling.is_text()) {
    if (value.is_text()) value = config::yaml_scalar(value.text());  // .inf and .nan are stored as text
    value.spell(spelling.text());
  }
  for (const auto& name : value.keys()) {
    Value::Entry entry = *value.entry(name);
    const std::string child = config::child_key(key, entry.key);
    entry.key_spelling = spellings["keys"][child].text();
    restore_spellings(entry.value, child, spellings);
    value.set(std::move(entry));
  }
  for (std::size_t index = 0; index < value.items().size(); ++index)
    restore_spellings(value.mutable_items()[index], config::item_key(key, index), spellings);
}

}  // namespace

Value stored_job(const prepare::Draft& draft) {
  const Value job = draft.repeatable_job();
  Value folders = Value::map({{"", fs::current_path().string()}});
  collect_base_folders(job, "", fs::current_path(), folders);
  Value spellings = Value::map();
  collect_spellings(job, "", spellings);
  const node::Code code = draft.expansion().own_code(draft.facts().code);
  const Value digest = code.manifest.files.empty() ? Value() : Value(code.manifest.digest);
  Value stored = Value::map({{"job", job},
                             {"base_folders", folders},
                             {"spellings", spellings},
                             {"job_file", draft.job_file().string()},
                             {"allow", draft.allowed()},
                             {"sharers_of_cap", draft.sharers_of_cap()},
                             {"code", Value::map({{"digest", digest},
                                                  {"commit", draft.expansion().commit_of_own_code(draft.job())},
                                                  {"entry_point", code.entry_point},
                                                  {"requirements", code.requirements},
                                                  {"archive_uri", code.archive_uri}})}});
  stored.set("references", job::to_value(draft.references()));
  for (const auto& [name, channel] : draft.job().inputs) {
    // A link may lead into another run's folder, which `clean` must then keep.
    if (std::error_code absent; channel.is_path())
      stored.slot("reads").push(fs::canonical(channel.location.resolved(), absent).string());
  }
  for (const auto& [channel, manifest] : draft.facts().uploads) stored.slot("inputs").set(channel, manifest.digest);
  if (const auto& earlier = draft.continues()) {
    stored.set(
        "continues",
        Value::map({{"run", earlier->id}, {"store", earlier->checkpoints.store}, {"path", earlier->checkpoints.path}}));
  }
  return stored;
}

void store_code(const prepare::Draft& draft, const fs::path& folder, Progress& progress) {
  const bundle::Manifest manifest = draft.expansion().own_code(draft.facts().code).manifest;
  const fs::path archive = source_archive(folder, manifest.digest);
  if (manifest.files.empty() || fs::exists(archive)) return;
  if (!draft.group().empty() &&
      link_file(source_archive(folder.parent_path() / draft.group(), manifest.digest), archive))
    return;
  bundle::store(manifest, archive, progress, bundle::Purpose::keep);
}

bool is_as_stored(const Value& value) {
  const auto& source = value.position().source;
  return source && source->name == stored_source;
}

prepare::Request request_to_repeat(const Value& stored, const fs::path& folder) {
  if (!stored["job"].is_map()) throw damage_to(folder / "job.json");
  prepare::Request request{.origin = {.file = stored["job"], .path = stored["job_file"].text(), .stands_alone = true}};
  if (stored["spellings"].size() > 0) restore_spellings(request.origin.file, "", stored["spellings"]);
  restore_base_folders(request.origin.file, "", {}, stored["base_folders"]);
  const Value& digest = stored["code"]["digest"];
  request.code =
      prepare::StoredCode{digest.is_text() ? source_archive(folder, digest.text()) : fs::path(), stored["code"]};
  if (const Value& earlier = stored["continues"]; earlier.is_map())
    request.continues = {earlier["run"].text(), {earlier["store"].text(), earlier["path"].text()}};
  request.references = job::references_from(stored["references"]);
  request.allow = stored["allow"].texts();
  request.sharers_of_cap = static_cast<std::size_t>(std::max<std::int64_t>(1, stored["sharers_of_cap"].integer()));
  return request;
}

}  // namespace sortie::runs
