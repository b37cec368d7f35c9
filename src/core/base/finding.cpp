#include "core/base/finding.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace sortie {

std::string_view name_of(Severity severity) {
  constexpr std::array names{"error", "warning", "note"};
  return names.at(std::to_underlying(severity));
}

bool has_errors(const Findings& findings) {
  return std::ranges::contains(findings, Severity::error, &Finding::severity);
}

bool is_within(std::string_view name, std::string_view parent) {
  if (!name.starts_with(parent)) return false;
  return name.size() == parent.size() || name[parent.size()] == '.' || name[parent.size()] == '[';
}

}  // namespace sortie
