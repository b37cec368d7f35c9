#pragma once

#include <cstdint>

#include "engines/slurm/settings.hpp"

/// What a job asks for on each node, however sbatch's options put it.
namespace sortie::slurm {

/// Slurm's own count, which sizes the allocation. Sortie starts one task on each node whatever it is.
std::int64_t tasks_per_node(const Settings& settings, int nodes);

std::int64_t gpus_per_node(const Settings& settings, int nodes);

/// The job's options with a count of tasks. A job that names no CPUs gets a task for each GPU, since each task brings a
/// CPU. Asking for CPUs themselves would switch off a site's DefCpuPerGPU, and --mincpus does not allocate them.
std::vector<Settings::Option> options_with_tasks(const Settings& settings, int nodes);

}  // namespace sortie::slurm
