#include "engines/run_ref.hpp"

#include <fmt/format.h>

#include "core/base/environment.hpp"
#include "core/config/json.hpp"

namespace sortie {

Value RunRef::plan() const {
  Value plan = read_record(folder / "plan.json");
  if (!plan["node"].is_map()) throw damage_to(folder / "plan.json");
  return plan;
}

fs::path source_archive(const fs::path& folder, const std::string& digest) {
  return folder / "sources" / (digest + ".tar.gz");
}

std::optional<Status> unseen_from_here(std::string_view what, std::string_view host, const fs::path& record) {
  if (host.empty() || host == host_name()) return std::nullopt;
  return Status{.reason = fmt::format("its {0} was started on {1}, and cannot be seen from this machine\n"
                                      "ask on {1}; if that machine is gone for good, delete {2}",
                                      what, host, record.string())};
}

std::optional<Status> unseen_launcher(const fs::path& folder) {
  return unseen_from_here("launcher", trim(read_file_if_present(folder / host_file).value_or("")), folder / host_file);
}

Value read_record(const fs::path& file) {
  auto value = read_file_if_present(file).and_then([](const std::string& text) { return config::parse_json(text); });
  if (value && value->is_map()) return std::move(*value);
  throw damage_to(file);
}

Error damage_to(const fs::path& file) {
  const fs::path folder = file.parent_path();
  std::error_code counts_as_absent;
  if (!fs::exists(folder, counts_as_absent))
    return outside_error("run.removed", fmt::format("the run {} has just been removed", folder.filename().string()));
  const bool is_group = file.filename() == group_file || fs::exists(folder / group_file, counts_as_absent);
  return outside_error("run.damaged", fmt::format("{} is missing or damaged", file.string()),
                       is_group ? "remove the folder, and its jobs are listed as runs of their own"
                                : "other runs are not affected; remove the folder if you no longer need it");
}

}  // namespace sortie
