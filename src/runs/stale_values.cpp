#include <fmt/format.h>

#include <algorithm>

#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "runs/rerun.hpp"
#include "runs/stored_job.hpp"

namespace sortie::runs {
namespace {

/// The keys that were made of `key`, directly or through others. `vars` matter only through their users.
Strings keys_made_of(const std::string& key, const job::References& references) {
  Strings found{key};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const auto overlaps = [source = found[next], next](const std::string& named) {
      return named == source || (next > 0 && (is_within(named, source) || is_within(source, named)));
    };
    for (const auto& [holder, named] : references) {
      if (std::ranges::any_of(named, overlaps) && !std::ranges::contains(found, holder)) found.push_back(holder);
    }
  }
  std::erase_if(found, [&](const std::string& each) { return each == key || is_within(each, "vars"); });
  return found;
}

Finding stale(const std::string& key, const Value& job, const std::string& keys) {
  return {.code = "rerun.stale-value",
          .key = key,
          .message = fmt::format("the first run made {} of this, and a rerun has the result", keys),
          .hint = fmt::format("set {} too, or in its place; `sortie run` resolves the job anew", keys),
          .position = config::position_of(job, key)};
}

}  // namespace

void report_stale_values(prepare::Request& request, const Value& stored) {
  if (request.origin.overrides.empty() && !request.origin.on) return;
  Findings reported_later;
  const Value before =
      job::load_layers({.file = request.origin.file, .stands_alone = true}, engine_names(), reported_later);
  const Value after = job::load_layers(request.origin, engine_names(), reported_later);
  std::erase_if(request.references,
                [&](const auto& reference) { return !is_as_stored(config::lookup(after, reference.first)); });

  std::set<std::string> sources;
  for (const auto& [holder, named] : request.references) sources.insert_range(named);
  for (const auto& key : sources) {
    if (config::lookup(before, key) == config::lookup(after, key)) continue;
    if (const Strings users = keys_made_of(key, request.references); !users.empty())
      request.findings.push_back(stale(key, after, join(users, ", ")));
  }
  // Older run folders do not say what was made of what. A recipe's references are still unresolved.
  const bool still_reads_vars =
      (config::to_json(stored["job"]) + join(request.origin.overrides, "")).contains("${vars");
  if (!stored.contains("references") && before["vars"] != after["vars"] && !still_reads_vars)
    request.findings.push_back(stale("vars", after, "other keys"));
}

}  // namespace sortie::runs
