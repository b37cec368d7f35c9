#include "prepare/code_finder.hpp"

#include <sys/time.h>

#include "core/base/cache.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/tool.hpp"
#include "core/bundle/archive.hpp"
#include "core/config/json.hpp"
#include "engines/run_ref.hpp"

namespace sortie::prepare {
namespace {

/// All that decides which files a job has.
std::string key_of(const Job& job) {
  Value parts = Value::list({job.entry_point_on_nodes, job.document["git_config"], job.document["git"]});
  const auto add = [&](const std::optional<WrittenPath>& path) {
    parts.push(path ? Value::list({path->text, path->base.string()}) : Value());
  };
  for (const auto& path : {job.entry_point, job.source_dir, job.requirements}) add(path);
  for (const auto& path : job.dependencies) add(path);
  return config::to_json(parts);
}

/// Unpacked once, for all who repeat it.
fs::path unpacked(const fs::path& archive, Findings& findings) {
  fs::path folder = make_cache_folder(Cache::sources) / archive.stem().stem();
  if (::utimes(folder.c_str(), nullptr) == 0) return folder;
  const TemporaryFolder draft(folder.parent_path());
  try {
    bundle::unpack(archive, draft.path(), findings);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted || error.code() == "system.disk-full") throw;
    throw damage_to(archive.parent_path().parent_path() / "sources");
  }
  if (::rename(draft.path().c_str(), folder.c_str()) != 0 && !fs::exists(folder))
    throw system_error("create the folder", folder.native());
  return folder;
}

std::optional<std::string> text_if_any(const Value& value) {
  return value.is_text() ? std::optional(value.text()) : std::nullopt;
}

}  // namespace

const node::Code& CodeFinder::remembered(const std::string& key, const Search& search, Findings& findings) {
  auto found = found_.find(key);
  if (found == found_.end()) {
    Findings own;
    node::Code code = search(own);
    found = found_.emplace(key, std::pair(std::move(code), std::move(own))).first;
  }
  findings.append_range(found->second.second);
  return found->second.first;
}

Value CodeFinder::commit_of(const Job& job, const std::optional<StoredCode>& stored) {
  if (stored) return stored->about["commit"];
  const auto& named = job.source_dir ? job.source_dir : job.entry_point;
  if (!named || named->is_remote() || job.entry_point_on_nodes || job.document.contains("git_config") ||
      !find_program("git"))
    return {};
  const fs::path folder = job.source_dir ? named->resolved() : named->resolved().parent_path();
  if (const auto known = commits_.find(folder); known != commits_.end()) return known->second;
  const auto head = run_tool({.argv = {"git", "-C", folder, "rev-parse", "--verify", "HEAD"}});
  return commits_[folder] = head.exit_code == 0 ? Value(trim(head.out)) : Value();
}

node::Code CodeFinder::find(const Job& job, const std::optional<StoredCode>& stored, const Search& search,
                            Findings& findings) {
  if (!stored) return remembered(key_of(job), search, findings);

  const auto scan_archive = [&](Findings& own) -> node::Code {
    if (stored->archive.empty()) return {};
    return {bundle::scan({.items = {{unpacked(stored->archive, own), "", "source_dir"}}, .honour_ignore_files = false},
                         own)};
  };
  node::Code code = remembered(stored->archive, scan_archive, findings);
  code.requirements = text_if_any(stored->about["requirements"]);
  code.archive_uri = text_if_any(stored->about["archive_uri"]);
  if (!job.entry_point) return code;
  const bool is_new = stored->about["new_entry_point"].boolean() || !stored->about["entry_point"].is_text();
  code.entry_point =
      is_new ? fs::path(job.entry_point->text).lexically_normal().string() : stored->about["entry_point"].text();
  if (is_new && !stored->archive.empty() && !job.entry_point_on_nodes &&
      code.manifest.find(*code.entry_point) == nullptr) {
    findings.push_back({.code = "code.missing",
                        .key = "entry_point",
                        .message = "the run's code has no " + *code.entry_point,
                        .hint = "a rerun has the code of the first run; `sortie run` takes today's"});
  }
  return code;
}

}  // namespace sortie::prepare
