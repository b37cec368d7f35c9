#pragma once

#include "cli/console.hpp"
#include "runs/record/run.hpp"

/// What is said of a run beside its state: what it used, and what became of its `on_end`.
namespace sortie::cli {

/// For `status`. `report` is the run's JSON.
Named<std::string> ending_rows(const Value& report);

/// For a command that has waited for the end: waits for `on_end` too, and tells of its failure and of idle GPUs.
void say_aftermath(const Run& run, const Status& status, Console& console);

}  // namespace sortie::cli
