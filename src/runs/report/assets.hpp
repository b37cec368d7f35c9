#pragma once

#include <array>
#include <string_view>

/// The bytes of the files in browser/.
namespace sortie::report {

std::string_view page_style();
std::string_view text_script();
std::string_view axes_script();
std::string_view marks_script();
std::string_view tip_script();
std::string_view choice_script();
std::string_view plot_script();
std::string_view table_script();
std::string_view page_script();

/// They share one scope. The last sets the page up.
inline constexpr std::array page_scripts{text_script,   axes_script, marks_script, tip_script,
                                         choice_script, plot_script, table_script, page_script};

}  // namespace sortie::report
