#include <fmt/format.h>

#include <map>

#include "core/config/path.hpp"
#include "runs/control.hpp"
#include "runs/group_jobs.hpp"
#include "runs/stored_job.hpp"

namespace sortie::runs {
namespace {

Value job_of(const Run& run) {
  Value stored = run.job();
  if (stored["job"].is_map()) return stored;
  throw input_error("diff.no-job", fmt::format("Sortie did not start the run {}, so it has no stored job", run.id));
}

/// A null pointer is an absent key, which differs from an empty one: `secrets: {HF_TOKEN: }` names a secret.
void compare_keys(const Value* first, const Value* second, const std::string& key, Value& found) {
  const Value absent;
  const Value& one = first != nullptr ? *first : absent;
  const Value& other = second != nullptr ? *second : absent;
  if (first != nullptr && second != nullptr && one == other) return;
  const auto is_leaf = [](const Value& value) { return !value.is_map() && !value.is_null(); };
  if (is_leaf(one) || is_leaf(other) || one.size() + other.size() == 0) {
    const char* change = first == nullptr ? "added" : second == nullptr ? "removed" : "changed";
    found.push(Value::map({{"key", key}, {"first", one}, {"second", other}, {"change", change}}));
    return;
  }
  for (const auto& entry : one.entries()) {
    compare_keys(&entry.value, other.contains(entry.key) ? &other[entry.key] : nullptr,
                 config::child_key(key, entry.key), found);
  }
  for (const auto& entry : other.entries()) {
    if (!one.contains(entry.key)) compare_keys(nullptr, &entry.value, config::child_key(key, entry.key), found);
  }
}

bundle::Manifest files_of(const Run& run, const Value& stored) {
  Findings none_in_our_own_archive;
  return prepare::files_of(*request_to_repeat(stored, run.folder).code, none_in_our_own_archive);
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

Run run_to_compare(const Run& run) {
  if (!run.is_group) return run;
  const Group group = Group::open(run);
  if (group.is_sweep) {
    throw input_error("diff.no-job", fmt::format("the run {} is a sweep", run.id),
                      fmt::format("name one of the jobs that `sortie status {}` lists", run.id));
  }
  const auto tried = runs_of(group.members.front());
  if (tried.empty()) throw input_error("diff.no-job", fmt::format("the run {} has not started its job", run.id));
  return tried.back();
}

Value difference(const Run& first, const Run& second) {
  const Value one = job_of(first);
  const Value other = job_of(second);
  Value keys = Value::list();
  compare_keys(&one["job"], &other["job"], "", keys);
  return Value::map({{"schema", 1},
                     {"keys", keys},
                     {"files", compare_files(files_of(first, one), files_of(second, other))},
                     {"image", pair_unless_same(first.plan()["node"]["image"], second.plan()["node"]["image"])},
                     {"commit", pair_unless_same(one["code"]["commit"], other["code"]["commit"])}});
}

}  // namespace sortie::runs
