#pragma once

#include <string>

#include "core/base/process.hpp"
#include "engines/node_access.hpp"
#include "prepare/engines.hpp"
#include "runs/record/run.hpp"

/// Looking inside a job while it runs.
namespace sortie::runs {

/// The job that runs: `run` itself, or the current choice of one with fallbacks. An Error when it does not run, or when
/// its engine gives no way in.
Run job_to_visit(const Run& run, Engines& engines);

struct Answers {
  Value rows = Value::list();  ///< one for each rank that lives, in order, with its `node`
  /// Set when only some nodes have answered.
  std::optional<Error> gap;
};

/// Puts `stacks` or `top` to one node, or to all.
Answers ask_nodes(const Run& job, const std::string& question, std::optional<int> node, Engines& engines);

/// The answers in the output of visits, each `{node, node_rank, ranks}`.
std::vector<Value> answers_in(std::string_view output);

/// `[{ranks, frames}]` from the rows of `stacks`. The rarest stack comes first: the others usually wait for it.
Value grouped_stacks(const Value& rows);

/// What runs `argv`, or a shell, on one node. It holds while `engines` lives.
Command command_on_node(const Run& job, int node, const Strings& argv, bool has_terminal, Engines& engines);

}  // namespace sortie::runs
