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

/// A channel is a folder, so outside a container a single file gets a link in one: {the link's path: the file}.
/// `folders` has each channel's, in the job's order.
Named<std::string> links_to_single_files(const Job& job, const Named<std::string>& folders,
                                         const std::function<bool(const std::string& channel)>& is_single_file);

struct Mount {
  std::string outside;
  std::string inside;
  bool read_only = false;
};

/// `PATH`, `PATH:INSIDE` or `PATH:INSIDE:ro`. `resolve` makes PATH absolute.
Mount parse_mount(std::string_view text, const std::function<std::string(const std::string&)>& resolve);

/// The arguments of `docker run` and `podman run` for it.
Strings mount_options(const Mount& mount);

/// Docker and Podman read --mount and --gpus as one line of CSV.
std::string csv_field(const std::string& text);

/// The Elastic Fabric Adapters of each node, by `instance_type`. 0 when the job names no type or the catalog lacks it.
int efa_interfaces(const Job& job);

/// NCCL and EFA settings for several AWS nodes of a cluster, for `Placement::environment`. Empty for one node, and
/// without an `instance_type`: other clusters have networks of their own. `with_efa` is false when the nodes are not
/// given their adapters.
Named<std::string> fabric_variables(const Job& job, bool with_efa = true);

}  // namespace sortie::engines
