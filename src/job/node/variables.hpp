#pragma once

#include <string>

#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::node {

/// A variable of the job for node.json: its text, or its pieces. The runner fills in a variable that names itself
/// (`PATH: /opt/bin:$PATH`) and one that starts a path (`$HOME/hf`). Any other dollar is text.
Value variable_pieces(const std::string& name, const std::string& value);

/// Whether it has such a piece. An engine must then not set it, or the node's own value would be lost.
bool names_a_variable(const std::string& name, const std::string& value);

/// Those of this process's variables that give it a place in another job. A job that it starts must not inherit them.
Strings variables_of_parent_job();

}  // namespace sortie::node
