#pragma once

#include "runs/report/html.hpp"
#include "runs/report/sheet.hpp"

/// The parts of a page, each in a file of its own. One that has nothing to tell writes nothing.
namespace sortie::report {

/// The heading and the tiles.
void write_summary(Html& html, const Sheet& sheet);
/// The data of each metric's curves, which the page's script draws.
void write_charts(Html& html, const Sheet& sheet);
void write_table(Html& html, const Sheet& sheet);
/// The objective against each varied key, and over the seeds.
void write_settings(Html& html, const Sheet& sheet);
void write_timeline(Html& html, const Sheet& sheet);
void write_failures(Html& html, const Sheet& sheet);
void write_log_ends(Html& html, const JobAccount& job);

}  // namespace sortie::report
