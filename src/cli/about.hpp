#pragma once

#include <array>
#include <utility>

#include "cli/command.hpp"

/// What `--help`, the manual page and completion say of the program as a whole.
namespace sortie::cli::about {

constexpr const char* version = SORTIE_VERSION;
constexpr const char* purpose = "launches PyTorch training from one job file";
constexpr const char* usage = "COMMAND [ARGUMENTS] [--json]";
constexpr const char* example = "sortie init && sortie run job.yaml";

constexpr const char* json_help = "Print one JSON value; logs and progress go to standard error";
constexpr const char* help_help = "Show the arguments, and an example";
constexpr const char* version_help = "Print Sortie's version";

constexpr std::array<std::pair<Exit, const char*>, 5> exits{{{Exit::fine, "fine"},
                                                             {Exit::job_failed, "the job failed or was stopped"},
                                                             {Exit::bad_input, "bad input, nothing submitted"},
                                                             {Exit::outside_failure, "an outside failure"},
                                                             {Exit::interrupted, "Ctrl-C"}}};

}  // namespace sortie::cli::about
