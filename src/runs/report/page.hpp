#pragma once

#include <string>

#include "runs/report/account.hpp"

namespace sortie::report {

/// A page shows the logs of at most this many failed jobs.
inline constexpr std::size_t most_failures_shown = 20;

/// One self-contained HTML file. Only its charts and sorting need JavaScript.
std::string page_of(const Account& account);

}  // namespace sortie::report
