#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/process.hpp"
#include "engines/run_ref.hpp"

namespace sortie {

/// A call on the runners of a running job. runner/README.md has the other side.
struct Visit {
  std::optional<int> node;  ///< empty for all
  Strings words;            ///< `stacks`, `top`, or `exec` and a command
  bool has_input = false;
  bool has_terminal = false;
};

/// A second base for an `Engine` that can start a program on the nodes of a running job.
class NodeAccess {
 public:
  virtual ~NodeAccess() = default;

  /// Why this run's nodes cannot be reached, whatever its state. It asks no engine.
  virtual std::optional<Error> refusal_of_visits(const RunRef& run) = 0;
  /// The commands that together reach the visit's nodes with the user's own rights, and run `words_on_node` there.
  /// They hold while the engine lives.
  virtual std::vector<Command> commands_for(const RunRef& run, const Visit& visit) = 0;
};

namespace engines {

/// What makes the visit on a node. `output` is that node's `Folders::output`.
Strings words_on_node(const std::string& output, const Visit& visit);

/// `--interactive` and `--tty` as the visit needs them, by the short names that Docker, Podman and kubectl share.
Strings stream_options(const Visit& visit);

}  // namespace engines
}  // namespace sortie
