#pragma once

#include <memory>

#include "prepare/engines.hpp"

namespace sortie::runs {

/// The run's engine, or for a group a tracker that asks the engines of its jobs.
Tracker& tracker_of(const Run& run, Engines& engines);

}  // namespace sortie::runs
