#pragma once

#include <string>

#include "cli/console.hpp"
#include "runs/measure.hpp"
#include "runs/metrics/curve.hpp"

namespace sortie::cli {

/// A chart for each metric; for a sweep, a table with a small one for each job.
void print_charts(const runs::MeasuredRun& run, Console& console);

/// These two print every reading as they go, in bounded memory.
void print_readings_as_json(const runs::MeasuredRun& run, Console& console);
void print_readings_as_csv(const runs::MeasuredRun& run, Console& console);

/// A curve in Braille dots, with its axes, in lines of at most `width` characters. Empty without a finite value.
std::string chart_of(const metrics::Curve& curve, std::size_t width);

/// A curve as one row of bars. Curves that are given the same range, and the `count` of the longest, can be compared.
std::string sparkline_of(const metrics::Curve& curve, double low, double high, std::size_t count);

}  // namespace sortie::cli
