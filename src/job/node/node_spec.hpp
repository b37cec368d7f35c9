#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/job.hpp"
#include "job/node/code.hpp"
#include "job/node/folders.hpp"

namespace sortie::node {

inline constexpr std::string_view bundle_name = "sourcedir.tar.gz";

/// What an engine decides about its nodes.
struct Placement {
  std::string job_name;
  Folders folders;
  std::optional<std::string> image;
  std::optional<std::string> region;
  std::string instance_type = "local";
  /// The archive as the runner finds it: absolute, or relative to node.json. Unused when the job has no code.
  std::string bundle = std::string(bundle_name);
  /// The engine's own variables. The job's win over them.
  Named<std::string> environment;
  /// Where the node finds `Facts::earlier_output`, for an engine that does not itself copy its `kept_files` into this
  /// job's output: the folder, or a folder that holds it as output.tar.gz.
  std::optional<std::string> earlier_output;
  /// The job continues from those files alone, and so must not start without any.
  bool needs_earlier_files = false;
};

/// What every node runs.
struct NodeSpec {
  int count = 0;
  std::optional<std::string> image;
  std::optional<std::string> entry_point;  ///< a script, a module or a command's program; none for the image's own
  Strings args;
  Named<std::string> env;
  std::string python;
  Strings setup;
  Value runner_config;  ///< node.json, as runner/README.md defines it
};

NodeSpec node_spec(const Job& job, const Code& code, const Placement& placement);

/// The `node` field of a plan.
Value to_value(const NodeSpec& node);

/// The files that start a node, all for one folder: runner.pyz, node.json, and setup.sh if the job has `setup`.
std::vector<bundle::GeneratedFile> runner_files(const NodeSpec& node);
/// Those of them that are text: all but the runner itself.
std::vector<bundle::GeneratedFile> runner_texts(const NodeSpec& node);

/// Starts a node from those files. `folder` is where the node sees them, and `mode` is the runner's option, if any.
Strings start_command(const NodeSpec& node, const std::filesystem::path& folder, std::string_view mode = {});

/// The bytes of runner.pyz.
std::string_view runner_archive();
inline constexpr std::string_view runner_name = "runner.pyz";

}  // namespace sortie::node
