#pragma once

#include <optional>
#include <string>

#include "core/base/finding.hpp"
#include "core/container/tool.hpp"

namespace sortie::image {

/// Names all that this machine puts into a build: the files that the engine is sent, with their permissions, the
/// Dockerfile and the arguments. Times and owners do not count, so a colleague's checkout gives the same.
std::string digest_of_inputs(const container::ContainerTool& engine, const container::Build& build);

/// An error for each of `secret_files` that the engine would be sent.
void check_context(const container::ContainerTool& engine, const container::Build& build,
                   const std::vector<std::filesystem::path>& secret_files, Findings& findings);

}  // namespace sortie::image
