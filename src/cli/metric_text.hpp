#pragma once

#include "cli/console.hpp"
#include "runs/measure.hpp"

namespace sortie::cli {

/// A chart for each metric; for a sweep, a table with a small one for each job.
void print_charts(const runs::MeasuredRun& run, Console& console);

/// These two print every reading as they go, in bounded memory.
void print_readings_as_json(const runs::MeasuredRun& run, Console& console);
void print_readings_as_csv(const runs::MeasuredRun& run, Console& console);

}  // namespace sortie::cli
