#pragma once

#include "engines/job_arrays.hpp"
#include "engines/slurm/login.hpp"

/// A sweep as a job array. Its script only hands each task to the batch script of that task's own run.
namespace sortie::slurm {

/// As `JobArrays::kind_of`. `engine` is a `Plan::engine`.
std::string array_kind(const Value& engine);

/// It has a link to each task's run, named by the task's number. All arrays of the same sweep, kind and `first` share
/// it, so it leads to every job that was ever sent for a run.
fs::path folder_of(const JobArray& array);

/// Ascending numbers as `--array` takes them, such as `0-3,7`.
std::string number_ranges(std::span<const std::size_t> numbers);

Strings array_options(const JobArray& array, std::span<const std::size_t> numbers);
std::string array_script(const JobArray& array, std::span<const std::size_t> numbers);

/// As `JobArrays::array_size`.
std::size_t array_size(const Value& engine, Logins& logins);

}  // namespace sortie::slurm
