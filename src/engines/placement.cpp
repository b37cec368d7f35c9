#include "engines/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/environment.hpp"
#include "core/catalog/instances.hpp"
#include "job/run_inputs.hpp"

namespace sortie::engines {
namespace {

// Older libfabric must be told to use RDMA on these, and aborts when told so on a type that has none.
constexpr std::array<std::string_view, 4> rdma_families{"p4d", "p4de", "trn1", "trn1n"};

constexpr const char* stamps_inside = "/opt/ml/sortie-stamps";

std::string folder_of(const Named<std::string>& folders, const std::string& channel) {
  return std::ranges::find(folders, channel, &Named<std::string>::value_type::first)->second;
}

/// Beside the run's `inputs`. It tells the nodes which copies are whole.
std::string stamps_of(const DiskInputs& inputs) {
  const std::filesystem::path copy = folder_of(inputs.folders, inputs.results.front().first);
  return copy.parent_path().parent_path() / "stamps";
}

}  // namespace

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
  if (job::is_to_come(channel)) return false;
  return require_local_path(job::key_of_channel(job, name), channel.location, findings);
}

std::string result_mount(const std::string& channel) { return "/opt/ml/sortie-results/" + channel; }

void set_result_source(Value& runner_config, const std::string& channel, const std::string& source,
                       const std::optional<std::string>& stamps) {
  Value& result = runner_config.slot("channels").slot(channel).slot("result");
  result.set("source", source);
  result.set_if_given("stamps", stamps);
}

Strings DiskInputs::folders_of_copies() const {
  Strings all;
  for (const auto& [name, source] : results) all.push_back(folder_of(folders, name));
  if (!all.empty()) all.push_back(stamps_of(*this));
  return all;
}

void DiskInputs::name_results(Value& runner_config, bool in_containers) const {
  for (const auto& [name, source] : results) {
    set_result_source(runner_config, name, in_containers ? result_mount(name) : source,
                      in_containers ? stamps_inside : stamps_of(*this));
  }
}

bool DiskInputs::is_single_file(const std::string& channel) const {
  return std::ranges::contains(single_files, channel);
}

Named<std::string> DiskInputs::links() const {
  Named<std::string> all;
  for (std::size_t index = 0; index < job.inputs.size(); ++index) {
    const auto& [name, channel] = job.inputs[index];
    const auto file = channel.location.resolved();
    if (is_single_file(name)) all.emplace_back((folders[index].second / file.filename()).string(), file.string());
  }
  return all;
}

std::vector<Mount> DiskInputs::mounts(const Named<std::string>& inside, const Strings& read_only) const {
  std::vector<Mount> all;
  for (std::size_t index = 0; index < job.inputs.size(); ++index) {
    const auto& [name, channel] = job.inputs[index];
    const std::filesystem::path folder = inside[index].second;
    const auto file = channel.location.resolved();
    const bool is_shared = !channel.run && std::ranges::contains(read_only, name);
    all.push_back(is_single_file(name) ? Mount{file, folder / file.filename()}
                                       : Mount{folders[index].second, folder, is_shared});
  }
  for (const auto& [name, source] : results) all.push_back({source, result_mount(name), true});
  if (!results.empty()) all.push_back({stamps_of(*this), stamps_inside});
  return all;
}

Mount parse_mount(std::string_view text, const std::function<std::string(const std::string&)>& resolve) {
  Strings parts = split(text, ':');
  const bool has_mode = parts.size() > 1 && (parts.back() == "ro" || parts.back() == "rw");
  const bool read_only = has_mode && parts.back() == "ro";
  if (has_mode) parts.pop_back();
  const std::string outside = resolve(parts.empty() ? "" : parts.front());
  return {outside, parts.size() > 1 ? join(std::span(parts).subspan(1), ":") : outside, read_only};
}

Strings mount_options(const Mount& mount) {
  return {"--mount", fmt::format("type=bind,{},{}{}", csv_field("source=" + mount.outside),
                                 csv_field("target=" + mount.inside), mount.read_only ? ",readonly" : "")};
}

Strings proxy_variables(const Job& job) {
  Strings names{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY",
                "all_proxy",  "ALL_PROXY",  "no_proxy",    "NO_PROXY"};
  std::erase_if(names, [&](const std::string& name) {
    return !variable(name.c_str()) || job.document["environment"].contains(name) ||
           job.document["secrets"].contains(name);
  });
  return names;
}

bool names_loopback(const std::string& proxy_variable) {
  std::string address = lower(variable(proxy_variable.c_str()).value_or(""));
  for (const std::string_view before_host : {"://", "@"}) {
    if (const auto at = address.rfind(before_host); at != std::string::npos) address.erase(0, at + before_host.size());
  }
  const std::string host = address.substr(0, address.find_first_of(":/"));
  return lower(proxy_variable) != "no_proxy" &&
         (host == "localhost" || host.starts_with("127.") || address.starts_with("[::1]"));
}

std::string csv_field(const std::string& text) {
  return text.find_first_of(",\"\n") == std::string::npos ? text : '"' + replace_all(text, "\"", "\"\"") + '"';
}

int efa_interfaces(const Job& job) {
  const catalog::Instance* instance = catalog::find_instance(job.instance_type.value_or(""));
  return instance != nullptr ? instance->efa_interfaces : 0;
}

Named<std::string> fabric_variables(const Job& job, bool with_efa) {
  const std::string type = job.instance_type.value_or("");
  if (job.instance_count < 2 || catalog::family_of(type).empty()) return {};
  // As the HyperPod launcher sets them. veth_def_agent is the interface of HyperPod's health agent.
  Named<std::string> variables{{"NCCL_SOCKET_IFNAME", "^lo,docker0,veth_def_agent"},
                               {"NCCL_IGNORE_DISABLED_P2P", "1"},
                               {"TORCH_NCCL_ASYNC_ERROR_HANDLING", "1"}};
  if (!with_efa || efa_interfaces(job) == 0) return variables;
  variables.emplace_back("FI_PROVIDER", "efa");
  variables.emplace_back("FI_EFA_FORK_SAFE", "1");  // data loaders fork
  if (std::ranges::contains(rdma_families, catalog::family_of(type))) {
    variables.emplace_back("FI_EFA_USE_DEVICE_RDMA", "1");
  }
  return variables;
}

}  // namespace sortie::engines
