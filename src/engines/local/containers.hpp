#pragma once

#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "engines/placement.hpp"
#include "engines/stored.hpp"

namespace sortie::local {

using engines::Mount;

/// `PATH`, `PATH:INSIDE` or `PATH:INSIDE:ro`, as a value of the job; PATH is relative to the file that holds it.
Mount mount_from(const Value& written);

struct ContainerNode {
  std::string host;
  std::vector<Mount> mounts;
  Named<std::string> variables;
  Strings passed_variables;  ///< taken from our own environment, so that their values are in no argument
  Strings gpus;
  Strings options;
  Strings command;
};

/// One run's containers and their network, in Docker or Podman.
struct Containers {
  std::string engine;
  std::string image;
  std::string network;  ///< also starts each container's name

  void fields(this auto& self, const auto& field) {
    field("engine", self.engine);
    field("image", self.image);
    field("network", self.network);
  }

  /// Runs one node in the foreground, passing signals on to it.
  [[nodiscard]] Strings run_command(const ContainerNode& node) const;

  void create_network() const;
  /// Fails if the nodes could not find each other by name on the network.
  void require_name_service() const;
  /// Kills and removes the containers. Those that are gone already are no failure.
  void remove_nodes(const Strings& hosts) const;
  void remove_network() const;
  /// Gives files that the containers made as another user to the caller.
  void take_ownership(const Strings& folders) const;
};

}  // namespace sortie::local
