#include "core/catalog/limits.hpp"

#include <stdexcept>

#include "core/catalog/table.hpp"

namespace sortie::catalog {

Limit limit(std::string_view name) {
  static const Table table(limits_tsv());
  const auto* row = table.find("name", name);
  if (row == nullptr) throw std::logic_error("the catalog has no limit " + std::string(name));
  return {.least = row->integer("least").value(), .most = row->integer("most").value()};
}

}  // namespace sortie::catalog
