#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launch/draft.hpp"

namespace sortie::launch {

/// One line of `sortie doctor`.
struct Diagnosis {
  enum class State {
    ok,
    absent,   ///< only some jobs need it
    unknown,  ///< could not check; it blocks nothing
    warning,
    failed,  ///< it is set up, and does not work
  };
  std::string name;  ///< stable: scripts rely on it
  State state = State::ok;
  std::string detail;
  std::string hint;
};

std::string_view name_of(Diagnosis::State state);

/// The state of this machine, and if `online` of its access to AWS. Every question has a deadline. `job` may be empty;
/// if not, its `python`, `region` and `profile` are the ones that are examined.
std::vector<Diagnosis> examine_machine(const Job& job, bool online, Progress& progress);

/// Adds to the draft what `check` would find, and sums that up.
Diagnosis examine_job(Draft& draft, bool online);

}  // namespace sortie::launch
