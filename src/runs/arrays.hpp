#pragma once

#include <deque>
#include <vector>

#include "core/base/interrupt.hpp"
#include "core/search/space.hpp"
#include "engines/job_arrays.hpp"
#include "prepare/pipeline.hpp"
#include "runs/record/run.hpp"

/// A sweep's jobs that go to their engine many at a time.
namespace sortie::runs {

/// Equal for jobs that can share an array, and empty for one that goes alone.
std::string array_kind(const prepare::Prepared& prepared, Engines& engines);

struct ArrayChoice {
  std::vector<std::vector<std::size_t>> arrays;  ///< the indexes of each one's jobs, before a site's size splits it
  std::optional<int> limit;                      ///< `max_parallel`, if that holds any job back
};

/// `kinds` has one for each job of the sweep. `unended` counts those that run or are still to run.
ArrayChoice choose_arrays(const Strings& kinds, std::size_t unended, std::optional<int> max_parallel,
                          const std::optional<search::Space>& search);

/// Tries a step that may be done twice a few times, while its errors are transient.
auto patiently(const auto& step, Progress& progress) {
  constexpr int most_tries = 5;
  for (int tries = 1;; ++tries) {
    try {
      return step();
    } catch (const Error& error) {
      if (error.cause() != Cause::transient || tries == most_tries) throw;
      progress.say(std::string(error.what()) + "; trying again");
      pause_for(Milliseconds(500) * tries);
    }
  }
}

/// Records, stages and sends the jobs of one kind, each exactly once. Those that the engine does not take in an array
/// get a `Wait`, and so go one by one. The caller is the sweep's launcher.
class ArraySender {
 public:
  ArraySender(const Run& sweep, std::optional<int> limit, Engines& engines);

  /// In the sweep's order. The job is ready. If it has a folder, it is staged, and its engine has denied having it.
  void add(std::size_t index, prepare::Prepared prepared);
  /// Sends what has been added since the last array.
  void finish();

 private:
  struct Unstaged {
    prepare::Prepared prepared;
    bool is_new = true;
  };

  void stage();
  void send_as_fits();
  /// Returns a refusal, and throws when it is unclear whether the engine has them.
  std::optional<Error> send(std::span<const Task> tasks);
  bool have_arrived(std::span<const Task> tasks);
  void note_arrivals(std::span<const Task> tasks, const std::vector<Handle>& handles);

  const Run& sweep_;
  Engines& engines_;
  FileLock sending_;  ///< see `has_launcher_in_array`
  Engine* engine_ = nullptr;
  JobArrays* arrays_ = nullptr;
  JobArray array_;
  Named<std::string> secrets_;
  std::vector<Task> tasks_;        ///< of the next array
  std::deque<Unstaged> unstaged_;  ///< the last of those
  bool was_sent_before_ = false;   ///< any of those, by an earlier launcher
};

/// Whether the run's sweep is sending arrays. One lock stands for those of all the tasks, which could be more than a
/// process may hold.
bool has_launcher_in_array(const Run& run);

}  // namespace sortie::runs
