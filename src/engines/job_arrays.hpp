#pragma once

#include <span>
#include <vector>

#include "engines/engine.hpp"

namespace sortie {

/// Jobs of one sweep and one kind, which their engine takes in one request. Each is a task, and stays a run of its own.
struct JobArray {
  std::string sweep;         ///< its run id
  std::string name;          ///< the sweep's
  Value engine;              ///< the `Plan::engine` of any of the jobs
  std::size_t first = 0;     ///< the index in the sweep that the task number 0 stands for
  std::optional<int> limit;  ///< on the tasks that run at once
  Handle after;              ///< null, or a list with a task of each array that must end before this one starts
};

struct Task {
  std::size_t number = 0;
  RunRef run;
};

struct TaskToStage {
  Task task;
  const Facts* facts = nullptr;  ///< null, like `plan`, for a run that is staged already and only joins the array
  const Plan* plan = nullptr;
};

/// A second base for an `Engine` that has job arrays.
class JobArrays {
 public:
  virtual ~JobArrays() = default;

  /// Equal for jobs that can share an array. Empty for one that must go alone.
  [[nodiscard]] virtual std::string kind_of(const Plan& plan) const = 0;
  /// What `submit_array` sends for these task numbers, which ascend.
  [[nodiscard]] virtual std::string script_of(const JobArray& array, std::span<const std::size_t> numbers) const = 0;

  /// Every task's number must be below this. It is 0 at a site without arrays.
  virtual std::size_t array_size(const Plan& plan) = 0;
  /// `Engine::stage` for many, in few calls. It may be repeated. A task can still be sent alone afterwards.
  virtual void stage_tasks(const JobArray& array, std::span<const TaskToStage> tasks) = 0;
  /// As `Engine::submit`, for all of the tasks or none. `Engine::find` finds each.
  virtual std::expected<std::vector<Handle>, Error> submit_array(const JobArray& array, std::span<const Task> tasks,
                                                                 const Named<std::string>& secrets) = 0;
};

}  // namespace sortie
