#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/text.hpp"
#include "job/job.hpp"

/// What several engines need to give a node its inputs, mounts and network.
namespace sortie::engines {

/// Whether the path is there on this machine. If not, that is a finding about `key`.
bool require_local_path(const std::string& key, const WrittenPath& written, Findings& findings);

/// Whether a channel's path is there on this machine. If not, that is a finding.
bool require_local_input(const Job& job, const std::string& name, const Channel& channel, Findings& findings);

struct Mount {
  std::string outside;
  std::string inside;
  bool read_only = false;
};

/// Where a container sees another run's result, of which the runner makes the channel's copy.
std::string result_mount(const std::string& channel);

/// Tells the runner where a channel's result is to be copied from. `stamps` is for nodes that share the copy.
void set_result_source(Value& runner_config, const std::string& channel, const std::string& source,
                       const std::optional<std::string>& stamps = std::nullopt);

/// Inputs that lie on a disk of the nodes. A channel is a folder, so one that names a single file gets a folder for it.
struct DiskInputs {
  const Job& job;
  Named<std::string> folders;  ///< on that disk, in the job's order
  Strings single_files;        ///< the names of the channels that are one file
  /// Where the results of other runs lie, by channel. Such a channel's folder is for the job's own copy.
  Named<std::string> results;

  /// The folders to make for those copies.
  [[nodiscard]] Strings folders_of_copies() const;
  void name_results(Value& runner_config, bool in_containers) const;
  [[nodiscard]] bool is_single_file(const std::string& channel) const;
  /// For nodes without a container: {a link's path: the single file}.
  [[nodiscard]] Named<std::string> links() const;
  /// For containers, which see the channels at `inside`. A channel in `read_only` is shared with other runs.
  [[nodiscard]] std::vector<Mount> mounts(const Named<std::string>& inside, const Strings& read_only = {}) const;
};

/// `PATH`, `PATH:INSIDE` or `PATH:INSIDE:ro`. `resolve` makes PATH absolute.
Mount parse_mount(std::string_view text, const std::function<std::string(const std::string&)>& resolve);

/// The arguments of `docker run` and `podman run` for it.
Strings mount_options(const Mount& mount);

/// The proxy variables that are set here and not by the job. A container gets them by name, which keeps a password in
/// them out of the plan.
Strings proxy_variables(const Job& job);
/// Whether that variable's proxy listens on loopback, where a container cannot reach it.
bool names_loopback(const std::string& proxy_variable);

/// Docker and Podman read --mount and --gpus as one line of CSV.
std::string csv_field(const std::string& text);

/// The Elastic Fabric Adapters of each node, by `instance_type`. 0 when the job names no type or the catalog lacks it.
int efa_interfaces(const Job& job);

/// NCCL and EFA settings for several AWS nodes of a cluster, for `Placement::environment`. Empty for one node, and
/// without an `instance_type`: other clusters have networks of their own. `with_efa` is false when the nodes are not
/// given their adapters.
Named<std::string> fabric_variables(const Job& job, bool with_efa = true);

}  // namespace sortie::engines
