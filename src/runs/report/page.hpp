#pragma once

#include <string>
#include <string_view>

#include "runs/report/account.hpp"

namespace sortie::report {

/// A page shows the logs of so many failed jobs.
inline constexpr std::size_t most_failures_shown = 20;

/// One HTML file that loads nothing. All but its charts and its sorting works without its script.
std::string page_of(const Account& account);

/// The bytes of page.css and page.js.
std::string_view page_style();
std::string_view page_script();

}  // namespace sortie::report
