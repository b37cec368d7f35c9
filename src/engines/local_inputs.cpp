#include "engines/local_inputs.hpp"

namespace sortie::engines {

bool require_local_path(const std::string& key, const WrittenPath& written, Findings& findings) {
  const auto path = written.resolved();
  if (std::error_code counts_as_absent; std::filesystem::exists(path, counts_as_absent)) return true;
  findings.push_back({.code = "input.missing",
                      .key = key,
                      .message = "there is no file or folder " + path.string(),
                      .hint = "a path is relative to the file that holds it"});
  return false;
}

bool require_local_input(const Job& job, const std::string& name, const Channel& channel, Findings& findings) {
  if (channel.settings.contains("files")) return false;  // which `check_plain_channels` refuses
  return require_local_path(job::key_of_channel(job, name), channel.location, findings);
}

Value links_to_single_files(const Job& job, const Named<std::string>& folders,
                            const std::function<bool(const std::string& channel)>& is_single_file) {
  Value links = Value::map();
  for (std::size_t index = 0; index < job.inputs.size(); ++index) {
    const auto& [name, channel] = job.inputs[index];
    const auto file = channel.location.resolved();
    if (is_single_file(name)) links.set((folders[index].second / file.filename()).string(), file.string());
  }
  return links;
}

}  // namespace sortie::engines
