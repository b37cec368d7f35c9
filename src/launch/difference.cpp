#include "launch/difference.hpp"

#include <fmt/format.h>

#include <map>

#include "config/path.hpp"
#include "launch/stored_job.hpp"

namespace sortie::launch {
namespace {

Value job_of(const Run& run) {
  Value stored = run.job();
  if (stored["job"].is_map()) return stored;
  throw input_error("diff.no-job", fmt::format("the run {} has no one job of its own", run.id),
                    run.is_campaign ? fmt::format("name one of the jobs that `sortie status {} --json` lists", run.id)
                                    : "Sortie did not start it");
}

void compare_keys(const Value& first, const Value& second, const std::string& key, Value& found) {
  if (first == second) return;
  const auto has_keys = [](const Value& value) { return value.is_map() || value.is_null(); };
  if (!has_keys(first) || !has_keys(second)) {
    found.push(Value::map({{"key", key}, {"first", first}, {"second", second}}));
    return;
  }
  for (const auto& entry : first.entries())
    compare_keys(entry.value, second[entry.key], config::child_key(key, entry.key), found);
  for (const auto& entry : second.entries()) {
    if (!first.contains(entry.key)) compare_keys({}, entry.value, config::child_key(key, entry.key), found);
  }
}

bundle::Manifest files_of(const Run& run, const Value& stored, Backends& backends) {
  Findings none_in_our_own_archive;
  return backends.code_finder()
      .find({}, request_to_repeat(stored, run.folder).code, {}, none_in_our_own_archive)
      .manifest;
}

Value compare_files(const bundle::Manifest& first, const bundle::Manifest& second) {
  std::map<std::string, const char*> changes;
  for (const auto& file : first.files) {
    const auto* other = second.find(file.path);
    if (other == nullptr || other->digest != file.digest || other->executable != file.executable)
      changes[file.path] = other == nullptr ? "removed" : "changed";
  }
  for (const auto& file : second.files) {
    if (first.find(file.path) == nullptr) changes[file.path] = "added";
  }
  Value found = Value::list();
  for (const auto& [path, change] : changes) found.push(Value::map({{"path", path}, {"change", change}}));
  return found;
}

Value pair_unless_same(const Value& first, const Value& second) {
  return first == second ? Value() : Value::map({{"first", first}, {"second", second}});
}

}  // namespace

Value difference(const Run& first, const Run& second, Backends& backends) {
  const Value one = job_of(first);
  const Value other = job_of(second);
  Value keys = Value::list();
  compare_keys(one["job"], other["job"], "", keys);
  return Value::map({{"schema", 1},
                     {"keys", keys},
                     {"files", compare_files(files_of(first, one, backends), files_of(second, other, backends))},
                     {"image", pair_unless_same(first.plan()["node"]["image"], second.plan()["node"]["image"])},
                     {"commit", pair_unless_same(one["code"]["commit"], other["code"]["commit"])}});
}

}  // namespace sortie::launch
