#pragma once

#include <string>

#include "runs/metrics/curve.hpp"

namespace sortie::cli {

/// A curve in Braille dots, with its axes, in lines of at most `width` characters. Empty without a finite value.
std::string chart_of(const metrics::Curve& curve, std::size_t width);

/// A curve as one row of bars. Curves that are given the same range, and the `count` of the longest, can be compared.
std::string sparkline_of(const metrics::Curve& curve, double low, double high, std::size_t count);

}  // namespace sortie::cli
