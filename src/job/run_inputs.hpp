#pragma once

#include <optional>
#include <string>

#include "job/job.hpp"

/// An input that is another run's result. `runs` finds out where that lies and notes it in the job's document, under
/// the input's `from`. To an engine it is then an ordinary input, of which the runner gives the script a copy.
namespace sortie::job {

/// An input's `from`. Without a `path` the result is not at hand yet.
struct ResultPlace {
  std::string job;  ///< the id of the run that made it; empty while that has to be waited for
  std::string path;
  std::optional<std::string> claim;
  bool is_archive = false;  ///< `path` names a .tar.gz
  bool is_fetched = false;  ///< `path` is on this machine, and holds the part and nothing else

  static ResultPlace of(const Value& from);
  static ResultPlace of(const Job& job, const std::string& input);
  [[nodiscard]] Value to_value() const;
};

/// The channel of `{run, part}`, with or without its `from`.
Channel channel_of_run(const Value& input);

/// Whether it is a result that is not at hand yet. Its location is then a placeholder.
bool is_to_come(const Channel& channel);

/// Such as `the model of a1b2c3d4e5`.
std::string describe_result(const Channel& channel);

}  // namespace sortie::job
