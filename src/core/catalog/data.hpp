#pragma once

#include <string_view>

namespace sortie::catalog {

// The files in data/, embedded at build time.
std::string_view images_tsv();
std::string_view instances_tsv();
std::string_view limits_tsv();
std::string_view partitions_tsv();
std::string_view registries_tsv();
std::string_view without_debugger_tsv();

}  // namespace sortie::catalog
