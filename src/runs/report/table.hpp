#pragma once

#include <functional>
#include <optional>
#include <string>

#include "runs/report/sheet.hpp"

/// The cells of a table that the page's script can sort.
namespace sortie::report {

/// The `order` of a column of the objective.
std::string_view best_first(const metrics::Objective& objective);

void write_column_head(Html& html, std::string_view title, std::string_view style, std::string_view order = {});
void write_varied_cell(Html& html, const Value& varied, const std::string& key);
void write_number_cell(Html& html, std::optional<double> number, const std::function<std::string(double)>& text_of);

}  // namespace sortie::report
