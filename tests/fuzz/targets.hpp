#pragma once

#include <string_view>

/// Each target feeds any bytes to a parser, and aborts when a property does not hold. An exception that leaves one is
/// a finding too.
namespace sortie::fuzz {

void document(std::string_view input);
void overrides(std::string_view input);
void hydra(std::string_view input);

void gitignore(std::string_view input);
void dockerignore(std::string_view input);
void dockerfile(std::string_view input);

void slurm_output(std::string_view input);
void stamped_lines(std::string_view input);
void xml(std::string_view input);

void require(bool holds, std::string_view property);
/// Removes the first line, and returns it without its end.
std::string_view take_line(std::string_view& input);

}  // namespace sortie::fuzz
