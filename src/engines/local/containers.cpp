#include "engines/local/containers.hpp"

#include <fmt/format.h>

#include "core/base/tool.hpp"
#include "core/container/tool.hpp"
#include "job/written_path.hpp"

namespace sortie::local {
namespace {

Strings gpu_options(const std::string& engine, const Strings& gpus) {
  Strings options;
  if (container::ContainerTool{engine}.is_podman()) {
    for (const auto& gpu : gpus) options.append_range(Strings{"--device", "nvidia.com/gpu=" + gpu});
  } else if (!gpus.empty()) {
    options = {"--gpus", engines::csv_field("device=" + join(gpus, ","))};
  }
  return options;
}

}  // namespace

Mount mount_from(const Value& written) {
  const auto base = WrittenPath::of(written).base;
  return engines::parse_mount(written.text(),
                              [&](const std::string& path) { return WrittenPath{path, base}.resolved(); });
}

Strings Containers::run_command(const ContainerNode& node) const {
  Strings argv{engine,       "run",     "--rm",      "--name", network + "-" + node.host,
               "--hostname", node.host, "--network", network,  "--network-alias",
               node.host};
  for (const auto& mount : node.mounts) argv.append_range(mount_options(mount));
  for (const auto& [name, value] : node.variables) argv.append_range(Strings{"--env", name + "=" + value});
  for (const auto& name : node.passed_variables) argv.append_range(Strings{"--env", name});
  argv.append_range(gpu_options(engine, node.gpus));
  argv.append_range(node.options);
  argv.append_range(Strings{"--entrypoint", node.command.at(0), "--", image});
  argv.insert(argv.end(), node.command.begin() + 1, node.command.end());
  return argv;
}

void Containers::create_network() const { tool_output({.argv = {engine, "network", "create", network}}); }

void Containers::require_name_service() const {
  // Docker has one built in. Podman's is a package of its own, and without it the nodes would wait for minutes.
  if (!container::ContainerTool{engine}.is_podman()) return;
  const auto result = run_tool({.argv = {engine, "network", "inspect", "--format", "{{.DNSEnabled}}", network}});
  if (trim(result.out) != "false") return;
  throw outside_error("local.no-name-service",
                      "Podman's networks have no DNS here, so the nodes cannot find each other",
                      "install netavark and aardvark-dns, or under CNI the dnsname plugin; or use one node");
}

void Containers::remove_nodes(const Strings& hosts) const {
  Strings names;
  for (const auto& host : hosts) names.push_back(network + "-" + host);
  // Podman's `rm --force` waits ten seconds for a container that has not been killed.
  for (Strings argv : {Strings{engine, "kill"}, Strings{engine, "rm", "--force"}}) {
    argv.append_range(names);
    run_tool({.argv = std::move(argv)});
  }
}

void Containers::remove_network() const { run_tool({.argv = {engine, "network", "rm", network}}); }

void Containers::take_ownership(const Strings& folders) const {
  // The mount's own owner, as the container sees it, is right for rootless engines too.
  Strings argv{engine, "run", "--rm", "--network", "none", "--user", "0"};
  for (std::size_t index = 0; index < folders.size(); ++index)
    argv.append_range(engines::mount_options({folders[index], fmt::format("/owned/{}", index)}));
  argv.append_range(Strings{"--entrypoint", "/bin/sh", "--", image, "-c",
                            R"sh(for d in /owned/*; do chown -hR "$(stat -c %u:%g "$d")" "$d"; done)sh"});
  run_tool({.argv = argv}, {.timeout = std::chrono::minutes(10)});
}

}  // namespace sortie::local
