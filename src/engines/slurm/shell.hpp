#pragma once

#include <string_view>

/// The fixed scripts of `shell/`. Each says at its top what it does.
namespace sortie::slurm {

std::string_view profile_script();
std::string_view login_script();
std::string_view attempt_script();
std::string_view node_script();
std::string_view docker_script();
std::string_view apptainer_script();

}  // namespace sortie::slurm
